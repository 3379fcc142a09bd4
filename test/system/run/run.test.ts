import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { beforeAll, expect, test, vi } from 'vitest';
import { bake, bakeOk, command, folderWith, sharedHome } from '../../support/bake.ts';

const PATIENCE = { timeout: 60_000, interval: 100 };
const project = folderWith({
  'images/greeter.yaml': `
    from: base
    config:
      entrypoint: [env, VIA=entrypoint]
      cmd: [sh, -c, 'echo $VIA $FROM $USER_SET; id -un; pwd']
      env: {FROM: image, USER_SET: old}
      user: nobody
      workdir: /srv
      stop_signal: SIGUSR2`,
});
const options = { cwd: project, env: { BAKE_HOME: sharedHome }, reject: false } as const;
const start = (args: string[], more = {}) =>
  execa(process.execPath, [command, 'run', ...args], { ...options, ...more });

beforeAll(() => bakeOk(project, ['build', 'greeter']));

test("runs the image as its config says, with the user's variables", async () => {
  const { stdout } = await bakeOk(project, ['run', 'greeter', '-e', 'USER_SET'], { USER_SET: 'new' });
  expect(stdout).toBe('entrypoint image new\nnobody\n/srv');
});

test('passes on input, volumes and the exit status', async () => {
  const [shared, fixed] = [folderWith(), folderWith({ note: 'fixed\n' })];
  const script = 'cat >/out/got; cat /in/note; touch /in/new || exit 42';
  const volumes = ['-v', `${shared}:/out`, '-v', `${fixed}:/in:ro`];
  const result = await start(['greeter', '-i', '-u', 'root', ...volumes, '--', 'sh', '-c', script], { input: 'sent' });
  expect(result).toMatchObject({ stdout: 'fixed', exitCode: 42, stderr: expect.stringContaining('Read-only') });
  expect(readFileSync(join(shared, 'got'), 'utf8')).toBe('sent');
});

test('publishes a port, and refuses one that is taken', async () => {
  const holder = createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  const { port } = holder.address() as AddressInfo;
  const args = [
    'greeter',
    '-p',
    `${port}:80`,
    '-v',
    '/bin/busybox:/busybox',
    '--',
    '/busybox',
    'nc',
    '-ll',
    '-p',
    '80',
  ];
  expect(await bake(project, ['run', ...args])).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining(`:${port}`),
  });
  await once(holder.close(), 'close');

  const running = start([...args, '-e', 'echo', 'hello']);
  try {
    await vi.waitFor(async () => expect(await text(connect(port, '127.0.0.1'))).toBe('hello\n'), PATIENCE);
  } finally {
    running.kill();
    await running;
  }
});

test("forwards signals, with SIGTERM as the image's stop signal", async () => {
  const script = 'trap "echo int" INT; trap "echo stop; exit 9" USR2; echo up; while :; do sleep 0.1; done';
  const running = start(['greeter', '--', 'sh', '-c', script]);
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    await once(running.stdout, 'data');
    process.kill(running.pid!, signal);
  }
  expect(await running).toMatchObject({ stdout: 'up\nint\nstop', exitCode: 9 });
});

test('gives the container a terminal', async () => {
  const line = '"$NODE" "$BAKE" run greeter -it -- sh -c "tty; exit 6"';
  const env = { ...options.env, NODE: process.execPath, BAKE: command, SHELL: '/bin/sh' };
  const result = await execa('script', ['-qec', line, '/dev/null'], { ...options, env });
  expect(result).toMatchObject({ stdout: expect.stringContaining('/dev/pts/0'), exitCode: 6 });
  expect(await bake(project, ['run', 'greeter', '-it'])).toMatchObject({ exitCode: 2 });
});

test('a killed bake leaves no process, mount or cgroup', async () => {
  const seconds = String(randomInt(1e8, 1e9));
  const running = start([
    'greeter',
    '--',
    'sh',
    '-c',
    `grep -om1 'bake-[0-9a-f-]*$' /proc/self/cgroup; sleep ${seconds}`,
  ]);
  const id = String(await once(running.stdout, 'data')).trim();
  const children = readFileSync(`/proc/${running.pid}/task/${running.pid}/children`, 'utf8').trim().split(' ');
  const remains = async () => [
    ...(await execa('find', ['/sys/fs/cgroup', '-name', id], { reject: false })).stdout.split('\n').filter(Boolean),
    ...readdirSync('/proc').filter((pid) => {
      const line = commandLine(pid);
      return line.includes(seconds) || line.includes(id) || (line && children.includes(pid));
    }),
  ];
  expect((await remains()).length).toBeGreaterThan(4);
  expect(readFileSync('/proc/self/mounts', 'utf8')).not.toContain(sharedHome);

  process.kill(running.pid!, 'SIGKILL');
  await running;
  await vi.waitFor(async () => expect(await remains()).toEqual([]), PATIENCE);
});

/** Empty for what is no live process. */
function commandLine(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}
