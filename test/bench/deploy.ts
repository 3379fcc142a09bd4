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
  options: { rounds: { type: 'string', default: '5' }, large: { type: 'string', default: '50' } },
});
const [rounds, large] = [Number(values.rounds), Number(values.large)];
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

/** The daemons start without the images' entrypoint and its tuning. auto_accept spares them a wait for `salt-key`. */
async function withStock(minions: number) {
  const names = namesOf(minions);
  const start = (name: string, role: string, option: string) => {
    const script = `mkdir -p /etc/salt/${role}.d; echo '${option}' > /etc/salt/${role}.d/bench.conf; exec salt-${role}`;
    const flags = [
      '-d',
      '--name',
      name,
      '--hostname',
      name,
      '--network',
      'stock',
      '--no-healthcheck',
      '--entrypoint',
      'sh',
    ];
    return dockerd.docker(['run', ...flags, `stock-${role}`, '-c', script]);
  };
  // Pings cost CPU, so they begin only once every key is accepted.
  const wait = `
    until [ "$(ls /etc/salt/pki/master/minions 2>/dev/null | wc -l)" = ${minions} ]; do sleep 0.1; done
    until [ "$(salt '*' test.ping -t 1 --out txt | grep -c True)" = ${minions} ]; do :; done`;
  const time = await timed(async () => {
    await dockerd.docker(['network', 'create', '--internal', 'stock']);
    await start('master', 'master', 'auto_accept: true');
    await Promise.all(names.map((name) => start(name, 'minion', 'master: master')));
    await dockerd.docker(['exec', 'master', 'timeout', '600', 'sh', '-c', wait]);
  });
  await dockerd.docker(['rm', '-f', 'master', ...names]);
  await dockerd.docker(['network', 'rm', 'stock']);
  return time;
}

try {
  mkdirSync(join(project, 'scenarios'));
  for (const role of ['master', 'minion']) await bake('build', `salt-${role}`, '--load', '-t', `stock-${role}`);
  await withBake(1);
  const times = { stock: [] as number[], four: [] as number[], five: [] as number[] };
  for (let round = 0; round < rounds; round++) {
    times.stock.push(await withStock(4));
    times.four.push(await withBake(4));
    if (large > 0) times.five.push(await withBake(5));
    console.error(JSON.stringify(times));
  }
  const [stock, four, five] = [median(times.stock), median(times.four), median(times.five)];
  const row = (name: string, ours: number, other: number, ratio: string) =>
    console.log(`| ${name} | ${ours.toFixed(1)} s | ${other.toFixed(1)} s | ${ratio} |`);
  console.log('| Case | bake | Beside | Ratio |\n|---|---|---|---|');
  row(
    'A master and 4 minions, beside `docker run`',
    four,
    stock,
    `${(stock / four).toFixed(2)}x sooner (target: at least 1.5x)`,
  );
  if (large > 0) {
    const many = await withBake(large);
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
