import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connectDocker } from '../../../src/engine/docker/connect.ts';
import { sshArguments } from '../../../src/engine/docker/ssh.ts';
import { digestOf, hexOf } from '../../../src/oci/digest.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';
import { fakeDaemon } from './fake-daemon.ts';

/** A machine of the test's own: no socket outside its folder is ever looked at. */
function machine(files: Record<string, string> = {}) {
  const root = folderWith(files);
  const env = { HOME: join(root, 'h'), XDG_RUNTIME_DIR: join(root, 'user') };
  return {
    root,
    listen: (path: string) => fakeDaemon({ '/info': () => ({ Name: path }) }, join(root, path)),
    reached: async (more = {}) => (await (await connectDocker({ ...env, ...more }, join(root, 'run'))).info()).Name,
  };
}

test.each([
  'run/docker.sock',
  'user/docker.sock',
  'h/.docker/run/docker.sock',
  'user/podman/podman.sock',
  'run/podman/podman.sock',
])('finds the socket %s', async (path) => {
  const { listen, reached } = machine();
  await listen(path);
  expect(await reached()).toBe(path);
});

test('passes over a socket that is dead, but never over what the user chose', async () => {
  const { root, listen, reached } = machine({ 'run/docker.sock': '' });
  await listen('user/podman/podman.sock');
  expect(await reached()).toBe('user/podman/podman.sock');
  await expect(reached({ DOCKER_HOST: `unix://${root}/gone` })).rejects.toMatchObject({
    message: expect.stringContaining('/gone (DOCKER_HOST)'),
    exitCode: 3,
  });
});

test('DOCKER_HOST comes before the context, and that before CONTAINER_HOST', async () => {
  const { root, listen, reached } = machine();
  const CONTAINER_HOST = (await listen('podman')).DOCKER_HOST;
  expect(await reached({ CONTAINER_HOST })).toBe('podman');
  for (const name of ['current', 'other']) {
    const meta = { Name: name, Endpoints: { docker: { Host: (await listen(name)).DOCKER_HOST } } };
    writeFiles(root, { [`h/.docker/contexts/meta/${hexOf(digestOf(name))}/meta.json`]: JSON.stringify(meta) });
  }
  writeFiles(root, { 'h/.docker/config.json': '{"currentContext": "current"}' });
  expect(await reached({ CONTAINER_HOST })).toBe('current');
  expect(await reached({ DOCKER_CONTEXT: 'other' })).toBe('other');
  expect(await reached({ DOCKER_CONTEXT: 'other', ...(await listen('named')) })).toBe('named');
  await expect(reached({ DOCKER_CONTEXT: 'gone' })).rejects.toThrow('the Docker context "gone" is not in');
});

test('says what is wrong with its settings', async () => {
  await expect(machine().reached()).rejects.toThrow('found no Docker or Podman socket');
  await expect(machine({ 'h/.docker/config.json': '{' }).reached()).rejects.toThrow(/cannot read .*config\.json/);
  for (const DOCKER_HOST of ['ftp://127.0.0.1', 'tcp://', 'ssh://me:secret@127.0.0.1']) {
    const failure = { message: "DOCKER_HOST is not a daemon's address", exitCode: 2 };
    await expect(machine().reached({ DOCKER_HOST })).rejects.toMatchObject(failure);
  }
});

test('no part of an address becomes an option of ssh', () => {
  const args = sshArguments(new URL('ssh://-user@-host:2222')).join(' ');
  expect(args).toMatch(/ -l -user -p 2222 -- -host docker system dial-stdio$/);
});
