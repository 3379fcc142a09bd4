import type { Command } from 'commander';
import type { SlsBuildOptions } from '../build/sls-build.ts';
import { printBuilt } from './build.ts';
import { addBuildOptions, buildOptions } from './common.ts';
import { addDestinationOptions, publishOptions } from './publish-options.ts';

const EXAMPLES = `
Examples:
  bake sls-build acme/web --mods nginx,app --tag 1.4 --load
  bake sls-build acme/web --mods nginx,app --base debian:12 --dryrun`;

type Flags = Pick<SlsBuildOptions, 'base' | 'tag' | 'saltenv' | 'pillarenv' | 'dryrun'> & { mods: string };

export function register(program: Command): void {
  const command = program
    .command('sls-build')
    .description("build an image with no recipe, as Salt's docker.sls_build does")
    .argument('<repository>', "the image's name")
    .requiredOption('--mods <list>', 'the SLS to apply, with commas between')
    .option('--base <image>', "what to start from, as a recipe's from", 'base')
    .option('--tag <tag>', "the image's tag", 'latest')
    .option('--saltenv <name>', 'take states from states/NAME')
    .option('--pillarenv <name>', 'take pillar from pillar/NAME')
    .option('--dryrun', 'apply the states, and keep no image')
    .addHelpText('after', EXAMPLES);
  addDestinationOptions(addBuildOptions(command)).action(async (repository: string, flags: Flags) => {
    const { slsBuild } = await import('../build/sls-build.ts');
    const { base, tag, saltenv, pillarenv, dryrun } = flags;
    const mods = flags.mods.split(',').map((name) => name.trim());
    const options = { ...buildOptions(command), ...publishOptions(command), tags: [] };
    printBuilt(await slsBuild(repository, { ...options, mods, base, tag, saltenv, pillarenv, dryrun }));
  });
}
