import { describe, expect, test } from 'vitest';
import { bake, bakeOk, folderWith } from '../../support/bake.ts';
import { masterOptions, minionOptions, oldNames, settings } from './option-values.ts';
import { commonRecipe, VERSIONS } from './support.ts';

// `written` is what the role's files say, and `loaded` what a daemon makes of them.
const READ_BACK = `
import json, pwd, salt.config
print(json.dumps({"home": pwd.getpwnam("salt").pw_dir} | {role: {
    "written": salt.config.include_config(role + ".d/*.conf", "/etc/salt/" + role, False),
    "loaded": dict(getattr(salt.config, role + "_config")("/etc/salt/" + role)),
} for role in ("master", "minion")}, default=str))`;

function projectWith(version: string, pillar: object) {
  const recipe = { from: 'common', salt: { version }, pillar, steps: [{ sls_build: ['salt.master', 'salt.minion'] }] };
  return folderWith({ ...commonRecipe(version), 'images/site.yaml': JSON.stringify(recipe) });
}

async function readBack(version: string, pillar: object) {
  const project = projectWith(version, pillar);
  const { stderr } = await bakeOk(project, ['build', 'site', '--no-cache', '--progress', 'plain']);
  const { stdout } = await bakeOk(project, ['run', 'site', '--', '/opt/salt/bin/python', '-c', READ_BACK]);
  return { ...JSON.parse(stdout), log: stderr };
}

describe.each(VERSIONS)('with Salt %s', (version) => {
  test("Salt's loader reads back every option with its type, and nothing else is written", async () => {
    const { master, minion, log } = await readBack(version, { salt: { master: masterOptions, minion: minionOptions } });
    expect(master.written).toEqual(masterOptions);
    expect(minion.written).toEqual(minionOptions);
    expect(master.loaded).toMatchObject(masterOptions);
    expect(minion.loaded).toMatchObject({ ...minionOptions, return: 'mysql,redis' }); // Salt joins that one list
    expect(log).not.toContain('Did you mean');
  });

  test('settings and old names are translated, and a role overrides what is shared without merging', async () => {
    const merged = (side: 0 | 1) => Object.assign({}, ...[...settings, ...oldNames].map((pair) => pair[side]));
    const { master, minion, home, log } = await readBack(version, {
      linux: { system: { user: { salt: { home: '/home/salt' } } } },
      salt: {
        grains: { shared: 1 },
        cloud: { providers: {} },
        api: { enabled: false },
        master: { ...merged(0), accept_policy: 'open_mode', worker_thread: 2 },
        minion: { grains: { own: 2 }, masters: [{ host: 'a' }, { host: 'b' }], standalone: true },
      },
    });
    expect(master.written).toEqual({ ...merged(1), grains: { shared: 1 }, open_mode: true, worker_thread: 2 });
    expect(master.loaded).toMatchObject(merged(1));
    expect(minion.written).toEqual({ grains: { own: 2 }, master: ['a', 'b'], file_client: 'local' });
    expect(home).toBe('/home/salt');
    for (const [old] of oldNames)
      expect(log.split(`no longer reads salt:master:${Object.keys(old)[0]}:`)).toHaveLength(2);
    expect(log).toContain('salt:master:worker_thread is not a known option. Did you mean worker_threads?');
  });
});

test.each([
  [{ master: 'cfg01' }, "A minion's master is salt:minion:master"],
  [{ source: { engine: 'conda' } }, 'engine: pkg or pip'],
  [{ source: { engine: 'pip', version: '3006 --index-url=x' } }, "write it like '3008'"],
  [{ master: { source: { engine: 'pip' } }, minion: { source: { engine: 'pkg' } } }, 'share one Salt'],
  [{ master: { accept_policy: 'everyone' } }, 'one of preseed, auto_accept, open_mode'],
  [{ master: { minions: ['../master'] } }, 'it cannot hold /'],
  [{ minion: { ca: { plain: null, site: 'Site CA' } } }, 'salt:minion:ca:site must be a mapping'],
])('pillar %j is refused', async (salt, message) => {
  const { exitCode, stderr } = await bake(projectWith('3008', { salt }), ['build', 'site']);
  expect(stderr).toContain(message);
  expect(exitCode).toBe(1);
});
