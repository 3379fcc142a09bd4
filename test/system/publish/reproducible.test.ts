import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bakeOk, folderWith } from '../../support/bake.ts';

const TWO_COLD_BUILDS = 30 * 60_000;

test(
  'with the lock and SOURCE_DATE_EPOCH, two empty stores give one salt-master',
  { timeout: TWO_COLD_BUILDS },
  async () => {
    const project = folderWith();
    const [one, other] = [
      { SOURCE_DATE_EPOCH: '1700000000', BAKE_HOME: folderWith(), TZ: 'UTC', LANG: 'C' },
      { SOURCE_DATE_EPOCH: '1700000000', BAKE_HOME: folderWith(), TZ: 'Asia/Tokyo', LANG: 'C.UTF-8' },
    ];
    // The two cold builds run side by side, and the lock is then held against both.
    await Promise.all([
      bakeOk(project, ['lock', 'salt-master'], one),
      bakeOk(project, ['build', 'salt-master'], other),
    ]);
    const digest = async (env: Record<string, string>) =>
      (await bakeOk(project, ['build', 'salt-master', '--locked'], env)).stdout;
    const first = await digest(one);
    expect(first).toMatch(/sha256:[0-9a-f]{64}/);
    expect(await digest(other)).toBe(first);

    const { recipes } = JSON.parse(readFileSync(join(project, 'bake.lock'), 'utf8'));
    const [{ packages }] = Object.values<{ packages: Record<string, string> }>(recipes['salt-master']);
    const query = ['dpkg-query', '--show', '--showformat=deb/${Package} ${Version}\\n'];
    const { stdout } = await bakeOk(project, ['run', 'salt-master', '--', ...query], one);
    const locked = Object.entries(packages).map((entry) => entry.join(' '));
    expect(locked.filter((line) => line.startsWith('deb/')).sort()).toEqual(stdout.split('\n').sort());
    expect(packages['pypi/salt']).toMatch(/^3008\./);
  },
);
