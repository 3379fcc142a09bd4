import { existsSync, readFileSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { bake, bakeOk } from '../../support/bake.ts';
import { buildLayout, layerPaths, unpack } from '../../support/image.ts';
import { servicesProject } from './project.ts';

let project: string;
beforeAll(async () => {
  project = await servicesProject();
});

describe.each(['new-salt', 'old-salt'])('%s', (recipe) => {
  let built: { layout: string; log: string };
  let root: string;
  const read = (path: string) => readFileSync(join(root, path), 'utf8');

  beforeAll(async () => {
    built = await buildLayout(project, recipe, ['--no-cache'], { ftp_proxy: 'http://127.0.0.1:9' });
    root = await unpack(built.layout);
  });

  test("a package's daemon runs before the next state, and a watch restarts it", () => {
    expect([read('srv/first-greeting'), read('srv/second-greeting')]).toEqual(['hello\n', 'changed\n']);
  });

  test('units stop in reverse order, and then a PostgreSQL that no unit owns, with its fast shutdown', () => {
    const states = ['start 7001', 'stop 7001', 'start 7001', 'start 7002', 'start 7003', 'stop 7003', 'start 7004'];
    const ending = ['stop 7002', 'stop 7001', 'fast stop 7004'];
    expect(read('var/lib/greeter/history').trim().split('\n')).toEqual([...states, ...ending]);
  });

  test('what was enabled stays enabled', () => {
    const enabled = readdirSync(join(root, 'etc/systemd/system/multi-user.target.wants'));
    expect(enabled).toEqual(expect.arrayContaining(['greeter.service', 'second.service']));
    expect(enabled).not.toContain('unwanted.service');
    expect(readlinkSync(join(root, 'etc/systemd/system/hello.service'))).toBe('/lib/systemd/system/greeter.service');
  });

  test("a daemon gets none of the build's environment", () => {
    expect(read('srv/second-environment').match(/^\w+/gm)?.sort()).toEqual(['LANG', 'PATH', 'PWD']);
    expect(read('srv/second-environment')).not.toContain('.bake');
  });

  test('a service requisite that matches no service means the state with that ID, and is reported', () => {
    expect(built.log).toContain('so it means `cmd: by-hand-running`');
  });

  test("the manager leaves no trace, and the daemon's folders stay", async () => {
    const paths = await layerPaths(built.layout);
    expect(paths.filter((path) => /systemctl|run\/systemd|bake-|\.bake/.test(path))).toEqual([]);
    expect(read('var/lib/dpkg/diversions')).toContain('/usr/bin/hello');
    expect(read('var/lib/dpkg/diversions') + read('var/lib/dpkg/diversions-old')).not.toContain('systemctl');
    expect(statSync(join(root, 'run/greeter'))).toMatchObject({ mode: 0o40750, uid: 1, gid: 1 });
    expect(statSync(join(root, 'run/greeter-spool'))).toMatchObject({ mode: 0o40710, uid: 1, gid: 8 });
  });

  test('the time zone and the locale are written with no systemd', () => {
    expect(read('srv/localization')).toBe('/usr/share/zoneinfo/Europe/Oslo\nEurope/Oslo\nLANG=C.UTF-8\n');
  });

  test('kernel states write their files, and say that they did no more', () => {
    expect(read('etc/sysctl.d/99-salt.conf')).toContain('vm.swappiness = 7');
    expect(read('etc/modules')).toBe('nf_conntrack\n');
    expect(read('etc/fstab')).toMatch(/^tmpfs\s+\/srv\/scratch\s+tmpfs.*\n\/swapfile\s+none\s+swap/m);
    expect(existsSync(join(root, 'srv/scratch'))).toBe(true);
    for (const what of ['sysctl vm.swappiness', 'kernel module nf_conntrack', 'mount /srv/scratch']) {
      expect(built.log).toContain(`${what}: only files are written`);
    }
  });
});

test('a queued start is carried out after a cached install too', async () => {
  await bakeOk(project, ['build', 'queued', '--pillar', JSON.stringify({ run: `${project} 1` })]);
  const { stderr } = await bakeOk(project, ['build', 'queued', '--pillar', JSON.stringify({ run: `${project} 2` })]);
  expect(stderr).toMatch(/cached +apt-get install/);
  expect(stderr).toMatch(/changed +answers/);
});

test('a unit that does not exist, or whose daemon exits at once, fails its state', async () => {
  const { exitCode, stderr } = await bake(project, ['build', 'broken']);
  expect(exitCode).toBe(1);
  expect(stderr).toContain('The named service absent is not available');
  expect(stderr).toMatch(/crashing.service: its main process exited with status 7\.\s+bad configuration/);
  expect(stderr).toContain('Service quitting failed to start');
  expect(stderr).toContain('There is no time zone Atlantis/Capital');
});
