import { existsSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { bake, bakeOk, folderWith } from '../../support/bake.ts';
import { buildLayout, unpack } from '../../support/image.ts';

const KEY = Buffer.from(Array.from({ length: 100 }, (_, index) => (index * 37) % 256));
const armoured = [
  '-----BEGIN PGP PUBLIC KEY BLOCK-----',
  'Version: GnuPG v1',
  '',
  ...KEY.toString('base64').match(/.{1,64}/g)!,
  '=stQK',
  '-----END PGP PUBLIC KEY BLOCK-----',
].join('\n');

const step = (pillar: object) => ({ sls_build: { mods: ['virtual_init'], pillar } });
const system = (keys: object) => ({ linux: { system: keys } });

const project = folderWith({
  'images/node.yaml': JSON.stringify({
    from: 'base',
    pillar: system({
      name: 'ctl01',
      kernel: { sysctl: { 'vm.swappiness': 10 } },
      pkgs: ['less'],
      package: { hello: { version: 'latest' }, sed: { hold: true }, bash: null },
      group: { nova: { enabled: true, name: 'nova', gid: 303, system: true } },
      user: {
        nova: { enabled: true, name: 'nova', uid: 303, gid: 303, home: '/var/lib/nova', shell: '/bin/false' },
        ops: { full_name: `O'Neil "é"`, email: 'ops@example.org', sudo: true, gid: 4000, groups: ['nova'] },
        guest: { sudo: 'no' },
        games: { enabled: false },
      },
      locale: { 'cs_CZ.UTF-8': { enabled: true, default: true } },
      timezone: 'Europe/Prague',
    }),
    steps: ['virtual_init'],
  }),
  // With no packages to install, nothing asks this repository for anything.
  'images/repos.yaml': JSON.stringify({
    from: 'node',
    salt: { version: '3006' },
    steps: [
      step(
        system({
          repo: {
            'lab.main': {
              source: 'deb http://127.0.0.1:1/lab stable main',
              architectures: 'amd64',
              key: armoured,
              pin: [{ package: '*', pin: 'release o=Lab', priority: 1100 }],
              pinning: { 10: { pin: 'version 1.*', priority: 50, package: 'jq' }, 20: { enabled: false } },
            },
            old: { enabled: false, source: 'deb http://127.0.0.1:1/old stable main' },
          },
        }),
      ),
      step({
        virtual_init: { offline: true },
        ...system({
          upgrade: true,
          pkgs: ['no-such-package'],
          repo: { unreachable: { source: 'deb http://127.0.0.1:1/x stable main' } },
          user: { qemu: { groups: ['libvirtd'] } },
        }),
      }),
    ],
  }),
  'images/bare.yaml': 'from: base\nsteps: [virtual_init]',
});

let root: string;
const read = (path: string) => readFileSync(join(root, path), 'utf8');
beforeAll(async () => {
  root = await unpack((await buildLayout(project, 'repos')).layout);
});

test('installs and holds packages', () => {
  expect(['less', 'hello'].filter((name) => existsSync(join(root, 'usr/bin', name)))).toEqual(['less', 'hello']);
  expect(read('var/lib/dpkg/status')).toMatch(/^Package: sed\n(Essential: yes\n)?Status: hold ok installed/m);
});

test('makes users and groups with their homes, and removes the disabled', () => {
  expect(read('etc/passwd')).toMatch(/^nova:x:303:303:[^:]*:\/var\/lib\/nova:\/bin\/false$/m);
  expect(read('etc/passwd')).toMatch(/^ops:x:\d+:4000:O'Neil "é"/m);
  expect(read('etc/passwd')).not.toMatch(/^games:/m);
  expect(read('etc/group')).toMatch(/^nova:x:303:.*ops/m);
  expect(statSync(join(root, 'var/lib/nova')).uid).toBe(303);
  expect(read('etc/sudoers.d/90-salt-user-ops')).toBe('"ops" ALL=(ALL) NOPASSWD:ALL\n');
  expect(existsSync(join(root, 'etc/sudoers.d/90-salt-user-guest'))).toBe(false);
});

test('sets the locale and the time zone', () => {
  expect(read('etc/default/locale')).toBe('LANG=cs_CZ.UTF-8\n');
  expect(read('usr/lib/locale/locale-archive').includes('cs_CZ.utf8')).toBe(true);
  expect(readlinkSync(join(root, 'etc/localtime'))).toBe('/usr/share/zoneinfo/Europe/Prague');
});

test('writes repositories with their keys and pins', () => {
  expect(read('etc/apt/sources.list.d/lab_main.list')).toBe(
    'deb [arch=amd64 signed-by=/etc/apt/keyrings/lab_main.gpg] http://127.0.0.1:1/lab stable main\n',
  );
  expect(readFileSync(join(root, 'etc/apt/keyrings/lab_main.gpg'))).toEqual(KEY);
  expect(read('etc/apt/preferences.d/lab_main')).toBe(
    'Package: *\nPin: release o=Lab\nPin-Priority: 1100\n\nPackage: jq\nPin: version 1.*\nPin-Priority: 50\n',
  );
  expect(existsSync(join(root, 'etc/apt/sources.list.d/old.list'))).toBe(false);
});

test('offline, does only what needs no network', () => {
  expect(read('etc/passwd')).toMatch(/^qemu:/m);
  expect(existsSync(join(root, 'etc/apt/sources.list.d/unreachable.list'))).toBe(false);
});

test('a second apply leaves a keyring alone', async () => {
  const pillar = JSON.stringify(system({ repo: { lab: { key: armoured } } }));
  const { stdout } = await bakeOk(project, ['test', 'bare', '--reapply', '--pillar', pillar]);
  expect(stdout).toBe('passed  bare: a second apply changes nothing');
});

test.each([
  ['Europe/Atlantis', 'Europe/Atlantis'],
  ['Europe', 'Europe/CITY'],
])('the time zone %s fails', async (timezone, missing) => {
  const { exitCode, stderr } = await bake(project, ['build', 'bare', '--pillar', JSON.stringify(system({ timezone }))]);
  expect(exitCode).toBe(1);
  expect(stderr).toContain(`/usr/share/zoneinfo/${missing} does not exist`);
});
