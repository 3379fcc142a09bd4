// The other daemon and the other Salt, in one deployment.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { folderWith } from '../../support/bake.ts';
import type { Daemon } from '../../support/namespace.ts';
import { startPodman } from '../../support/podman.ts';
import { commonRecipe } from '../salt/support.ts';
import { commands } from './commands.ts';

const recipeOf = (role: string) =>
  JSON.stringify({
    from: 'common',
    init: role === 'minion',
    pillar: { salt: { [role]: { enabled: true } } },
    steps: [{ sls_build: [`salt.${role}`] }],
    config: { entrypoint: ['/usr/local/bin/salt-entrypoint'], cmd: [`salt-${role}`] },
  });

const project = folderWith({
  ...commonRecipe('3006'),
  'images/salt-master.yaml': recipeOf('master'),
  'images/salt-minion.yaml': recipeOf('minion'),
  'scenarios/old.yaml': `
cluster: {domain: old.local, states: [greet], pillar: {app: {password: open sesame}}}
virtual: {nodes: {web: [web01]}, web01: {vcpus: 1, ram: 512}}
stages:
  greet: [{target: "I@app:password", run: "salt-call --version; echo open sesame"}]
tests:
  - {name: runs its minion as a service, node: web01, run: systemctl is-active salt-minion}
`,
});

let podman: Daemon;
beforeAll(async () => {
  podman = await startPodman();
});
afterAll(() => podman?.stop());
const { ok, json, on } = commands(() => podman, project, 'old');
const listed = async (...args: string[]) => (await podman.docker([...args, '--format', '{{.ID}}'])).stdout;

it('deploys Salt 3006 on Podman', async () => {
  const report = await json('deploy', '-s', 'old');
  const greetings = report.results.filter(({ stage }) => stage === 'greet').map(({ stdout }) => stdout);
  expect(greetings).toEqual(Array(2).fill(expect.stringMatching(/^salt-call 3006\..*\n\*\*\*$/)));
  expect(report.tests).toHaveLength(1);
  const { addresses } = report.nodes[1];
  expect((await on('web01', 'hostname -I')).trim().split(' ').sort()).toEqual([addresses.admin, addresses.mgmt]);
  expect(await on('web01', 'ip route')).not.toContain('default');
  expect(await ok('logs', 'old', 'cfg01')).toContain('Starting salt-master');
});

it('keeps the nodes in a second deploy, and leaves nothing after destroy', async () => {
  const before = await listed('ps');
  await ok('deploy', '-s', 'old', '-e');
  expect(await listed('ps')).toBe(before);
  expect((await json('status', 'old')).nodes.map(({ state }) => state)).toEqual(['running', 'running']);
  await ok('destroy', 'old');
  expect(await listed('ps', '-a')).toBe('');
  expect(await listed('network', 'ls', '-f', 'label=bake.scenario')).toBe('');
});
