import type { Command } from 'commander';
import { addBuildOptions, buildOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake lock                  record what every recipe is built from
  bake lock --refresh web    move one recipe to the current base, formulas and packages
  bake build --locked        fail if any of that differs`;

export function register(program: Command): void {
  const command = program
    .command('lock')
    .description('write base digests, formula commits and package versions to bake.lock')
    .argument('[names...]', "recipes (default: all of the project's)")
    .addHelpText('after', EXAMPLES);
  addBuildOptions(command).action(async (names: string[]) => {
    const { lock } = await import('../lock/lock.ts');
    console.log((await lock(names, buildOptions(command))).file);
  });
}
