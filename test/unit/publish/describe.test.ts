import { rmSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { withStandardLabels } from '../../../src/publish/labels.ts';
import { provenance } from '../../../src/publish/provenance.ts';
import { cycloneDx } from '../../../src/sbom/cyclonedx.ts';
import { imageInventory } from '../../../src/sbom/inventory.ts';
import { newSession, sampleImage } from '../../support/sample-image.ts';

const session = await newSession();
afterEach(() => void vi.unstubAllEnvs());

test('an SBOM lists what the top layer leaves, and each layer is read once', async () => {
  const deb = (name: string, status: string, more = '') =>
    `Package: ${name}\nStatus: ${status}\nVersion: 1:2+b1\nArchitecture: all\n${more}Description: d\n Version: 9\n\n`;
  const { image, manifest } = await sampleImage(session, [
    {
      'usr/lib/os-release': 'ID=debian\nVERSION_ID="12"\n',
      'var/lib/dpkg/status': deb('old', 'install ok installed'),
      'opt/gone/a-1.dist-info/METADATA': 'Name: a\nVersion: 1\n',
      'opt/b-1.dist-info/METADATA': 'Name: Typing_Extensions\r\nVersion: 4.0\r\n\r\nName: prose\n',
    },
    {
      'opt/gone': null,
      'var/lib/dpkg/status':
        deb('held', 'hold ok installed', 'Source: src (1:2)\n') + deb('x', 'deinstall ok config-files'),
    },
  ]);
  const inventory = await imageInventory(session.store, image);
  expect(cycloneDx('app', manifest.digest, inventory)).toMatchObject({
    components: [
      { type: 'operating-system', name: 'debian', version: '12' },
      { purl: 'pkg:deb/debian/held@1:2+b1?arch=all&distro=debian-12&upstream=src%401%3A2' },
      { purl: 'pkg:pypi/typing-extensions@4.0' },
    ],
  });
  for (const { digest } of image.layers) rmSync(session.store.blobs.path(digest));
  expect(await imageInventory(session.store, image)).toEqual(inventory);
});

test("provenance holds no token from a formula's URL, and no local path", async () => {
  const urls = ['https://me:token@git.example/a.git?key=token', 'git@git.example:b.git', '/home/me/c'];
  const formulas = urls.map((git) => ({ recipe: 'app', name: 'f', git, commit: 'c' }));
  const text = JSON.stringify(provenance(await sampleImage(session, []), { base: undefined, formulas }));
  expect(text).toContain('"git+https://git.example/a.git"');
  expect(text).toContain('"git+ssh://git.example/b.git"');
  expect(text).not.toMatch(/token|home/);
});

test("standard labels replace a parent's, and give way to the recipe's", async () => {
  vi.stubEnv('GITHUB_REPOSITORY', '')
    .stubEnv('CI_PROJECT_URL', 'https://git.example/a')
    .stubEnv('CI_COMMIT_SHA', 'abc');
  const recipe = 'from: debian:12\nconfig: {labels: {org.opencontainers.image.title: Mine}}';
  const built = await sampleImage(session, [], { recipe });
  const Labels = { 'org.opencontainers.image.base.digest': "the parent's", kept: 'yes' };
  expect(withStandardLabels({ ...built.image, config: { Labels } }, built.recipe).config.Labels).toEqual({
    kept: 'yes',
    'org.opencontainers.image.title': 'Mine',
    'org.opencontainers.image.created': '2024-01-01T00:00:00Z',
    'org.opencontainers.image.base.name': 'debian:12',
    'org.opencontainers.image.source': 'https://git.example/a',
    'org.opencontainers.image.revision': 'abc',
  });
});
