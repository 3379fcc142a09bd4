import { once } from 'node:events';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { bake, bakeOk } from '../../support/bake.ts';
import { FUEL_NODES, fuelFiles } from './fuel-files.ts';

const { root, deployArgs } = fuelFiles();

it("plans from descriptors at a URL, and writes nothing into Fuel's checkout", async () => {
  const server = createServer(({ url = '' }, response) => {
    const file = join(root, url);
    if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const base = `http://127.0.0.1:${(server.address() as AddressInfo).port}/pharos`;
  const before = readdirSync(root, { recursive: true });

  const { stdout, stderr } = await bakeOk(root, [...deployArgs({ base }), '-d', '--json'], { no_proxy: '127.0.0.1' });
  expect(JSON.parse(stdout)).toMatchObject({ nodes: FUEL_NODES, stages: ['virtual_init', 'greet', 'cloud'] });
  expect(stderr).toContain('disks has no effect on a container (ctl01)');
  expect(stderr).toContain('cmp002 is left out');
  expect(readdirSync(root, { recursive: true })).toEqual(before);
});

it.each([
  [{ pod: 'no-fuel' }, /idf-no-fuel.yaml:1:1: .*has no idf.fuel/],
  [{ pod: 'no-admin' }, /has no admin network/],
  [{ pod: 'no-networks' }, /has no idf.net_config/],
  [{ pod: 'gone' }, /labs\/lab\/gone.yaml does not exist/],
  [{ scenario: 'os-smal-noha' }, /Did you mean "os-small-noha"/],
  [{ scenario: 'broken' }, /broken.yaml.j2:3:1: .*nothing/],
])('says what is wrong with %j', async (choice, message) => {
  const { exitCode, stderr } = await bake(root, [...deployArgs(choice), '--dry-run']);
  expect(stderr).toMatch(message);
  expect(exitCode).toBe(2);
});

it('needs the system classes to deploy', async () => {
  const { exitCode, stderr } = await bake(root, deployArgs());
  expect(stderr).toContain('--system-model');
  expect(exitCode).toBe(2);
});
