import type { RootCommand } from '@bomb.sh/tab';
import { Argument, Command } from 'commander';
import { packageRoot } from '../package.ts';
import { listRecipes } from '../recipe/load.ts';

const EXAMPLES = `
Examples:
  echo 'source <(bake completion bash)' >> ~/.bashrc
  bake completion fish > ~/.config/fish/completions/bake.fish`;

/** The arguments, by name, that take a recipe. */
const RECIPE_ARGUMENTS = ['name', 'names', 'image', 'before', 'after'];

export function register(program: Command): void {
  program
    .command('completion')
    .description('print a script that completes commands, options and names')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish', 'powershell']))
    .addHelpText('after', EXAMPLES)
    .action(async (shell: string) => (await import('@bomb.sh/tab')).script(shell, 'bake', 'bake'));
  // What those scripts call.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => (await completions(program, words)).parse(words));
}

async function completions(program: Command, words: readonly string[]): Promise<RootCommand> {
  // The library adds a `complete` of its own, so it gets a copy of the program with none.
  const copy = new Command(program.name());
  for (const option of program.options) copy.addOption(option);
  for (const command of program.commands) if (command.name() !== 'complete') copy.addCommand(command);
  const root = (await import('@bomb.sh/tab/commander')).default(copy);
  root.commands.delete('complete');

  const { listScenarios } = await import('../deploy/scenario/load.ts');
  const project = words.find((_, index) => ['-C', '--project'].includes(words[index - 1] ?? '')) ?? '.';
  for (const [commandName, command] of root.commands) {
    for (const [name, argument] of commandName === 'init' ? [] : command.arguments) {
      const list = name === 'scenario' ? listScenarios : RECIPE_ARGUMENTS.includes(name) ? listRecipes : undefined;
      if (list) argument.handler = (offer) => [project, packageRoot].flatMap(list).forEach((found) => offer(found, ''));
    }
  }
  return root;
}
