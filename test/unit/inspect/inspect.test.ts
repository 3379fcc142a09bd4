import { expect, test } from 'vitest';
import { compareConfigs } from '../../../src/inspect/compare.ts';
import { summarizeLayers } from '../../../src/inspect/layers.ts';
import { newSession, sampleImage } from '../../support/sample-image.ts';

test('two steps that made the same layer are each shown with their own states', async () => {
  const { image } = await sampleImage(await newSession(), [{ a: '0' }, { a: '1' }, { a: '0' }, { a: '1' }]);
  const steps = ['on', 'off', 'on again'].map((title, index) => ({
    ...{ title, cached: true, record: '', layers: [image.layers[index + 1]!] },
    states: [{ id: title, sls: 'a', function: 'file.managed', outcome: 'changed' as const, milliseconds: 1 }],
  }));
  const shown = summarizeLayers({ image, steps }).map(({ madeBy, states }) => [madeBy, ...states.map(({ id }) => id)]);
  expect(shown).toEqual([['sample'], ['on', 'on'], ['off', 'off'], ['on again', 'on again']]);
});

test('the time of a build is no difference, but another label is', () => {
  const config = (created: string, tier: string) => ({ Labels: { 'org.opencontainers.image.created': created, tier } });
  expect(compareConfigs(config('2024', 'web'), config('2025', 'web'))).toEqual([]);
  expect(compareConfigs(config('2024', 'web'), config('2025', 'db'))).toEqual([
    { key: 'Labels', before: { tier: 'web' }, after: { tier: 'db' } },
  ]);
});
