import type { Command } from 'commander';
import { commonOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake -C hello init          an example project in a new folder
  bake init                   in a formula or a state tree, or beside a kitchen.yml
  bake init web               the same, with the recipe named web`;

export function register(program: Command): void {
  const command = program
    .command('init')
    .description('start a project from a kitchen.yml, a formula, a state tree or nothing')
    .argument('[name]', "the recipe's name (default: the formula's or the folder's)")
    .addHelpText('after', EXAMPLES)
    .action(async (name: string | undefined) => {
      const { init } = await import('../init/init.ts');
      const { origin, files, notes, recipes } = init({ project: commonOptions(command).project, name });
      console.log([`From ${origin}, wrote:`, ...files.map((file) => `  ${file}`), ...notes].join('\n'));
      console.log(`Next, in the project: bake build ${recipes[0]}`);
    });
}
