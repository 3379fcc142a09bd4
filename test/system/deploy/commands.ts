import { bake, bakeOk } from '../../support/bake.ts';
import type { Daemon } from '../../support/namespace.ts';

/** bake's commands on one scenario. `daemon` is asked at each call, since it starts after the tests are defined. */
export function commands(daemon: () => Daemon, project: string, scenario: string) {
  const ok = async (...args: string[]) => (await bakeOk(project, args, daemon().env)).stdout;
  return {
    ok,
    run: (...args: string[]) => bake(project, args, daemon().env),
    json: async (...args: string[]) => JSON.parse(await ok(...args, '--json')),
    on: (node: string, script: string) => ok('exec', scenario, node, '--', 'sh', '-c', script),
  };
}
