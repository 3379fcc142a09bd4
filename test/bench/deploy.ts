// How soon every minion answers: `bake deploy -e` beside `docker run` with Salt's stock settings, on the same images.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { packageRoot } from '../../src/package.ts';
import { startDockerd } from '../support/dockerd.ts';
import { median, timed } from './results.ts';

const { values } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    large: { type: 'string', default: '50' },
    'large-rounds': { type: 'string', default: '3' },
  },
});
const [rounds, large, largeRounds] = [values.rounds, values.large, values['large-rounds']].map(Number);
const project = mkdtempSync(join(tmpdir(), 'bake-bench-'));
const dockerd = await startDockerd();

const namesOf = (count: number) => Array.from({ length: count }, (_, index) => `node${index + 1}`);

function bake(...args: string[]) {
  return execa(process.execPath, [join(packageRoot, 'dist', 'bake.cjs'), ...args], { cwd: project, env: dockerd.env });
}

/** With no stages, a deploy ends when every node has answered, the master's own minion too. */
async function withBake(minions: number) {
  const scenario = { cluster: { domain: 'bench.local' }, virtual: { nodes: { all: namesOf(minions) } } };
  writeFileSync(join(project, 'scenarios', 'bench.yaml'), JSON.stringify(scenario));
  const time = await timed(() => bake('deploy', '-s', 'bench', '-e'));
  await bake('destroy', 'bench');
  return time;
}

/**
 * The daemons start without the images' entrypoint and its tuning. auto_accept spares them a wait for `salt-key`.
 * `likeBake` adds what every deployment has: a second network, and a minion on the master.
 */
async function withStock(minions: number, likeBake: boolean) {
  const names = namesOf(minions);
  const networks = likeBake ? ['admin', 'mgmt'] : ['admin'];
  const daemon = (role: string, option: string) =>
    `mkdir -p /etc/salt/${role}.d; echo '${option}' > /etc/salt/${role}.d/bench.conf; exec salt-${role}`;
  const [master, minion] = [daemon('master', 'auto_accept: true'), daemon('minion', 'master: master')];
  const start = async (name: string, image: string, script: string) => {
    const flags = `--pull never --name ${name} --hostname ${name} --network admin --no-healthcheck --entrypoint sh`;
    const container = [...flags.split(' '), image, '-c', script];
    if (!likeBake) return dockerd.docker(['run', '-d', ...container]);
    await dockerd.docker(['create', ...container]);
    await dockerd.docker(['network', 'connect', 'mgmt', name]);
    return dockerd.docker(['start', name]);
  };
  // Pings cost CPU, so they begin only once every key is accepted.
  const expected = minions + Number(likeBake);
  const wait = `
    until [ "$(ls /etc/salt/pki/master/minions 2>/dev/null | wc -l)" = ${expected} ]; do sleep 0.1; done
    until [ "$(salt '*' test.ping -t 1 --out txt | grep -c True)" = ${expected} ]; do :; done`;
  const time = await timed(async () => {
    for (const network of networks) await dockerd.docker(['network', 'create', '--internal', network]);
    await start('master', 'stock-master', likeBake ? `(${minion}) & ${master}` : master);
    await Promise.all(names.map((name) => start(name, 'stock-minion', minion)));
    await dockerd.docker(['exec', 'master', 'timeout', '60', 'sh', '-c', wait]);
  });
  // One at a time, or Docker may miscount the endpoints and keep the network.
  for (const name of ['master', ...names]) await dockerd.docker(['rm', '-f', name]);
  await dockerd.docker(['network', 'rm', ...networks]);
  return time;
}

/** Runs the contenders in turn, and gives each one's median. */
async function medians(count: number, contenders: Record<string, () => Promise<number>>) {
  const runs = Object.entries(contenders).map(([name, run]) => ({ name, run, times: [] as number[] }));
  for (let round = 0; round < count; round++) {
    for (const { name, run, times } of runs) {
      const seconds = await run();
      times.push(seconds);
      console.error(`${name}: ${seconds.toFixed(2)} s`);
    }
  }
  return runs.map(({ times }) => median(times));
}

function row(name: string, ours: number, other: number, ratio: string) {
  console.log(`| ${name} | ${ours.toFixed(1)} s | ${other.toFixed(1)} s | ${ratio} |`);
}

try {
  mkdirSync(join(project, 'scenarios'));
  for (const role of ['master', 'minion']) await bake('build', `salt-${role}`, '--load', '-t', `stock-${role}`);
  await withBake(1);
  console.log('| Case | bake | Beside | Ratio |\n|---|---|---|---|');
  if (rounds > 0) {
    const [four, plain, alike] = await medians(rounds, {
      bake: () => withBake(4),
      stock: () => withStock(4, false),
      'stock, like bake': () => withStock(4, true),
    });
    const sooner = (other: number) => `${(other / four).toFixed(2)}x sooner`;
    row('A master and 4 minions, beside `docker run`', four, plain, `${sooner(plain)} (target: at least 1.5x)`);
    row("The same, with bake's two networks and a minion on the master", four, alike, sooner(alike));
  }
  if (large > 0 && largeRounds > 0) {
    const [five, many] = await medians(largeRounds, { five: () => withBake(5), many: () => withBake(large) });
    row(
      `${large} minions, beside 5`,
      many,
      five,
      `${(many / five).toFixed(1)}x as long (target: at most ${large / 5}x)`,
    );
  }
} finally {
  await dockerd.stop();
  rmSync(project, { recursive: true, force: true });
}
