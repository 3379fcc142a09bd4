import type { Complete, RootCommand } from '@bomb.sh/tab';
import { Argument, Command } from 'commander';
import { packageRoot } from '../package.ts';

const EXAMPLES = `
Examples:
  echo 'source <(bake completion bash)' >> ~/.bashrc
  echo 'source <(bake completion zsh)' >> ~/.zshrc      after compinit
  bake completion fish > ~/.config/fish/completions/bake.fish
  bake completion powershell >> $PROFILE`;

/** The arguments, by name, that take a recipe. */
const RECIPE_ARGUMENTS = ['name', 'names', 'image', 'before', 'after'];

/** An answer with no candidates and no directive. */
const LEAVE_TO_THE_SHELL = ':0';

export function register(program: Command): void {
  program
    .command('completion')
    .description('print a script that completes commands, options and names')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish', 'powershell']))
    .addHelpText('after', EXAMPLES)
    .action(async (shell: string) => {
      (await import('@bomb.sh/tab')).script(shell, 'bake', 'bake');
      // The other shells fall back on file names unasked.
      if (shell === 'bash') console.log('compopt -o default bake');
    });
  // What those scripts call.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => {
      if (wantsPath(program, words)) console.log(LEAVE_TO_THE_SHELL);
      else (await completions(program, words)).parse(words);
    });
}

/** Whether the last word is the value of an option that takes a path. The library never lets a shell offer files. */
function wantsPath(program: Command, words: readonly string[]): boolean {
  const command = words.flatMap((word) => program.commands.filter((each) => each.name() === word))[0];
  const option = [...program.options, ...(command?.options ?? [])].find(({ short, long }) =>
    [short, long].some((flag) => flag !== undefined && flag === words.at(-2)),
  );
  return /<(dir|file|host-path|where)\b/.test(option?.flags ?? '');
}

async function completions(program: Command, words: readonly string[]): Promise<RootCommand> {
  // The library adds a `complete` of its own, so it gets a copy of the program with none.
  const copy = new Command(program.name());
  for (const option of program.options) copy.addOption(option);
  for (const command of program.commands) if (command.name() !== 'complete') copy.addCommand(command);
  const root = (await import('@bomb.sh/tab/commander')).default(copy);
  root.commands.delete('complete');

  const { listRecipes } = await import('../recipe/load.ts');
  const { listScenarios } = await import('../deploy/scenario/load.ts');
  const project = words.find((_, index) => ['-C', '--project'].includes(words[index - 1] ?? '')) ?? '.';
  const offering =
    (list: (project: string) => string[]) =>
    (offer: Complete): void =>
      [project, packageRoot].flatMap(list).forEach((found) => offer(found, ''));
  for (const [commandName, command] of root.commands) {
    for (const [name, argument] of commandName === 'init' ? [] : command.arguments) {
      const list = name === 'scenario' ? listScenarios : RECIPE_ARGUMENTS.includes(name) ? listRecipes : undefined;
      if (list) argument.handler = offering(list);
    }
    const scenario = command.options.get('scenario');
    if (scenario) scenario.handler = offering(listScenarios);
  }
  return root;
}
