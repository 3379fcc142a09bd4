import { readFileSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../../support/bake.ts';
import { buildLayout } from '../../support/image.ts';
import { unpackBundle } from './container.ts';
import { servicesProject } from './project.ts';
import { sessions } from './sessions.ts';

const patiently = { timeout: 120_000, interval: 200 };
const toSyslog =
  'IO::Socket::UNIX->new(Type => SOCK_DGRAM, Peer => "/dev/log")->send("<30>Jan  2 03:04:05 cron: woke")';
let bundle: Awaited<ReturnType<typeof unpackBundle>>;
const read = (path: string) => readFileSync(join(bundle.root, path), 'utf8');

beforeAll(async () => {
  bundle = await unpackBundle((await buildLayout(await servicesProject(), 'machine')).layout);
});

describe('a build that installs systemd and Python', () => {
  test("keeps systemd's own systemctl, and no diversion", () => {
    expect(read('usr/bin/systemctl').slice(0, 4)).toBe('\x7fELF');
    expect(readdirSync(join(bundle.root, 'usr/bin')).filter((name) => name.includes('bake'))).toEqual([]);
    expect(read('var/lib/dpkg/diversions')).not.toContain('systemctl');
  });

  test('writes the time zone and the locale with no D-Bus', () => {
    expect(read('srv/localization')).toMatch(/\/usr\/share\/zoneinfo\/Asia\/Tokyo\nAsia\/Tokyo\nLANG=POSIX\n$/);
  });

  test('installs from a release whose own version does not fit an installed update', () => {
    expect(read('var/lib/dpkg/status')).toMatch(/^Package: pair-top\n(.+\n)*Version: 2$/m);
  });

  test("aims pip and virtualenv at the image's Python", () => {
    const library = join(bundle.root, 'usr/local/lib');
    const python = readdirSync(library).find((name) => name.startsWith('python3'));
    expect(readdirSync(`${library}/${python}/dist-packages`)).toContain('tiny.py');
    expect(readlinkSync(join(bundle.root, 'opt/venv/bin/python3'))).toBe('/usr/bin/python3');
  });
});

test('the init runs a command after the units, and exits with its status', async () => {
  const { exitCode, stdout } = await bundle.start(['sh', '-c', 'greet 7002; exit 9']).ended;
  expect(stdout).toMatch(/^changed$[^]*second.service: stopped/m);
  expect(exitCode).toBe(9);
  expect((await bundle.start(['no-such-program']).ended).exitCode).toBe(127);
});

describe('bake-init as PID 1', () => {
  let container: ReturnType<typeof bundle.start>;
  const output = async (script: string) => (await container.shell(script)).all;

  beforeAll(async () => {
    rmSync(join(bundle.root, 'srv/second-environment'));
    container = bundle.start();
  });
  afterAll(() => container.remove());

  test('starts what is enabled, with the variables that a unit asks for', async () => {
    await expect.poll(() => output('greet 7002; systemctl is-system-running'), patiently).toBe('changed\nrunning');
    expect(await output('greet 7001; systemctl is-active unwanted')).toBe('changed\ninactive');
    expect(read('srv/second-environment')).toContain('PASSED=on');
    expect(read('srv/second-environment')).not.toContain('WITHHELD');
  });

  test.each(sessions)('$name', async ({ files, script, prints }) => {
    writeFiles(bundle.root, files);
    expect(await output(script)).toBe(prints.join('\n'));
  });

  test('starts a killed daemon again, and reaps orphans', async () => {
    await output('systemctl kill -s KILL greeter; for i in 1 2 3; do (sleep 0.1 &); done');
    const state = 'systemctl show -P NRestarts,SubState greeter; greet 7001';
    await expect.poll(() => output(state), patiently).toBe('1\nrunning\nchanged');
    await expect.poll(() => output('cat /proc/[0-9]*/stat 2>/dev/null | grep -c ") Z "'), patiently).toBe('0');
  });

  test('stops in reverse order and exits 0, with the output of its units on stdout', async () => {
    await output('greeter 7004 fork >/dev/null 2>&1 </dev/null');
    await output(`perl -MIO::Socket -e '${toSyslog}'`);
    await container.stop();
    const { exitCode, stdout } = await container.ended;
    expect(exitCode).toBe(0);
    expect(stdout).toContain('second.service: listening on 7002');
    expect(stdout).toMatch(/^cron: woke$/m);
    expect(read('var/lib/greeter/history')).toMatch(/stop 7002\nstop 7001\nstop 7004\n$/);
  });
});

test('before the init has begun, the system is not called running', async () => {
  const script = 'rm /run/bake-services/init; systemctl is-system-running --wait';
  expect(await bundle.start(['sh', '-c', script]).ended).toMatchObject({
    stdout: expect.stringMatching(/^offline$/m),
    exitCode: 1,
  });
});

test('the init also runs as an ordinary user', async () => {
  rmSync(join(bundle.root, 'run/bake-services'), { recursive: true });
  writeFiles(bundle.root, { 'etc/systemd/system/own.service': '[Service]\nExecStart=/usr/bin/greeter 7020' });
  const { stdout } = await bundle.start(['sh', '-c', 'systemctl start own && greet 7020'], 1).ended;
  expect(stdout).toMatch(/^changed$[^]*own.service: stopped/m);
});
