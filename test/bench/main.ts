// npm run bench: see docs/benchmark.md. Tables go to stdout, and each timing to stderr as it is taken.
import { mkdirSync } from 'node:fs';
import { availableParallelism, cpus, homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { InvalidArgumentError, Option, program } from 'commander';
import { startBake } from './bake.ts';
import { startBuildKit } from './buildkit.ts';
import { CASES } from './cases.ts';
import { Results } from './results.ts';
import { Project, WORKLOADS } from './workloads.ts';

/** These take a second or two, and vary the most. */
const QUICK_CASES = ['none', 'transfer'];

function count(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a positive number.');
  return Number(text);
}

const some = (flags: string, all: object, usual = Object.keys(all)) =>
  new Option(flags, 'which to run').choices(Object.keys(all)).default(usual);

const options = program
  .name('npm run bench --')
  .addOption(some('--workloads <names...>', WORKLOADS, ['postgres', 'salt-master', 'site', 'tools']))
  .addOption(some('--cases <names...>', CASES))
  .option('--runs <count>', 'runs of each case', count, 3)
  .option('--quick-runs <count>', `runs of ${QUICK_CASES.join(' and ')}`, count, 7)
  .option('--home <folder>', 'where the one-off set-up is kept', join(homedir(), '.cache', 'bake-bench'))
  .parse()
  .opts();
if (process.getuid?.() !== 0) program.error('The benchmark starts a Docker daemon of its own, so it needs root.');

function runsOf(name: string) {
  if (options.cases.includes(name)) return QUICK_CASES.includes(name) ? options.quickRuns : options.runs;
  if (name === 'pillar' && options.cases.includes('docker')) return options.runs;
  return name === 'cold' ? 1 : 0;
}

const home = resolve(options.home);
mkdirSync(home, { recursive: true });
console.error(`Setting up in ${home}. The first time takes some minutes.`);
const bake = await startBake(home);
try {
  const buildkit = await startBuildKit(home);
  try {
    await buildkit.prepare(await bake.prepare(), (archive, tag) =>
      bake.build(join(home, 'warm-up'), ['base', '-t', tag, '-o', `docker-archive:${archive}`]),
    );
    console.log(
      `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, Docker ${buildkit.version}`,
    );
    for (const workload of options.workloads) {
      const project = new Project(join(buildkit.projects, workload), WORKLOADS[workload]);
      const results = new Results(workload);
      try {
        for (const [name, run] of Object.entries(CASES)) {
          for (let round = 0; round < runsOf(name); round++)
            await run({ home, bake, buildkit, project, results }, round);
        }
      } finally {
        console.log(`\n${results.table()}`);
      }
    }
  } finally {
    await buildkit.stop();
  }
} finally {
  await bake.stop();
}
