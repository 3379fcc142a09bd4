import type { Command } from 'commander';
import { oneLine } from '../progress/format.ts';
import { addBuildOptions, buildOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake plan web
  bake plan web --pillar '{"app": {"port": 8081}}'`;

const VERBS = { yes: 'run', no: 'cached', maybe: 'may run' };

export function register(program: Command): void {
  const command = program
    .command('plan')
    .description('show which steps a build would run, and why')
    .argument('<name>', 'a recipe')
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES);
  addBuildOptions(command).action(async (name: string, { json }: { json?: boolean }) => {
    const steps = await (await import('../build/plan.ts')).plan(name, buildOptions(command));
    if (json) return console.log(JSON.stringify(steps, null, 2));
    for (const { recipe, step, runs, reason } of steps) {
      console.log(oneLine(`${VERBS[runs].padEnd(8)}[${recipe}] ${step}${reason ? `: ${reason}` : ''}`));
    }
  });
}
