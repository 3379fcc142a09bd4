import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { startRegistry } from '../support/registry.ts';
import type { Bake } from './bake.ts';
import type { BuildKit } from './buildkit.ts';
import { timed, type Contender, type Results, type Row } from './results.ts';
import type { Project } from './workloads.ts';

export interface Arena {
  readonly home: string;
  readonly bake: Bake;
  readonly buildkit: BuildKit;
  readonly project: Project;
  readonly results: Results;
}

type Builder = ReturnType<BuildKit['builder']>;

/** Each round starts with the next contender. */
function inTurn<T>(contenders: Partial<Record<Contender, T>>, round: number) {
  const all = Object.entries(contenders) as [Contender, T][];
  return [...all.slice(round % all.length), ...all.slice(0, round % all.length)];
}

function builders({ bake, buildkit, project }: Arena, round: number) {
  const [plain, tuned] = [buildkit.builder(project, 'plain'), buildkit.builder(project, 'tuned')];
  return inTurn<Builder>({ bake: bake.builder(project), plain, tuned }, round);
}

async function buildAll(arena: Arena, round: number, built: Row, pushed?: Row) {
  for (const [name, builder] of builders(arena, round)) {
    const seconds = await timed(builder.build);
    arena.results.add(built, name, seconds);
    if (pushed) arena.results.add(pushed, name, seconds + (await timed(builder.push)));
  }
}

/** A miss would time something other than the row says, so the log must show no run of Salt. */
async function buildAllCached(arena: Arena, round: number, row: Row, how: 'build' | 'buildFromCache') {
  for (const [name, builder] of builders(arena, round)) {
    let log = '';
    arena.results.add(row, name, await timed(async () => (log = String((await builder[how]()).stderr))));
    if (/Succeeded: |sls_build .*: done/.test(log)) throw new Error(`${name} missed its cache:\n${log}`);
  }
}

async function forgetBuilds({ bake, buildkit }: Arena) {
  bake.forgetBuilds();
  await buildkit.forgetBuilds();
}

/** In the order that they run. Each but the first needs a cold round before it. */
export const CASES = {
  async cold(arena: Arena, round: number) {
    await forgetBuilds(arena);
    arena.bake.forgetPushes();
    arena.buildkit.forgetPushes();
    await buildAll(arena, round, 'cold', 'coldPushed');
  },

  async pillar(arena: Arena, round: number) {
    arena.project.editPillar();
    await buildAll(arena, round, 'pillar', 'pillarPushed');
  },

  async file(arena: Arena, round: number) {
    arena.project.editFile();
    await buildAll(arena, round, 'file');
  },

  async none(arena: Arena, round: number) {
    await buildAllCached(arena, round, 'none', 'build');
  },

  async transfer({ bake, project, results, home }: Arena, round: number) {
    const scratch = mkdtempSync(join(home, 'transfer-'));
    const [own, other] = [await startRegistry(), await startRegistry()];
    const skopeo = (from: string, to: string) =>
      execa('skopeo', ['copy', '--quiet', '--src-tls-verify=false', '--dest-tls-verify=false', from, to]);
    try {
      await bake.build(project.folder, ['bench', '-o', `oci:${scratch}/layout:a`]);
      const image = `${other.host}/bench:a`;
      const push = ['bench', '--push', '--no-attest', '-t', `${own.host}/bench:a`];
      const pushes = {
        bake: () => bake.build(project.folder, push),
        skopeo: () => skopeo(`oci:${scratch}/layout:a`, `docker://${image}`),
      };
      for (const [name, job] of inTurn(pushes, round)) results.add('push', name, await timed(job));
      project.write('images/pulled.yaml', `from: ${image}\n`);
      const pulls = {
        bake: () => bake.build(project.folder, ['pulled'], { BAKE_HOME: `${scratch}/store` }),
        skopeo: () => skopeo(`docker://${image}`, `oci:${scratch}/pulled:a`),
      };
      for (const [name, job] of inTurn(pulls, round)) results.add('pull', name, await timed(job));
    } finally {
      await Promise.all([own.stop(), other.stop()]);
      rmSync(scratch, { recursive: true });
    }
  },

  async 'cache-from'(arena: Arena, round: number) {
    for (const [, builder] of builders(arena, round)) if (round === 0) await builder.exportCache();
    await forgetBuilds(arena);
    await buildAllCached(arena, round, 'cacheFrom', 'buildFromCache');
  },

  /** Its rivals' times are the pillar case's. */
  async docker({ bake, buildkit, project, results }: Arena, round: number) {
    const build = (...args: string[]) =>
      bake.build(project.folder, ['bench', '--engine', 'docker', ...args], { DOCKER_HOST: buildkit.host });
    if (round === 0) await build('--no-cache');
    project.editPillar();
    results.add('docker', 'bake', await timed(build));
  },
};
