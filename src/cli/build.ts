import type { Command } from 'commander';
import type { BuiltImage } from '../build/options.ts';
import { addBuildOptions, buildOptions } from './common.ts';
import { addPublishOptions, publishOptions } from './publish-options.ts';

const EXAMPLES = `
Examples:
  bake build salt-master
  bake build web --pillar '{"app": {"port": 8080}}' -o docker-archive:web.tar
  bake build web --secret app:token=env:TOKEN -t registry.example.com/web:1 --push`;

export function printBuilt(built: readonly BuiltImage[]): void {
  for (const { recipe, manifest } of built) console.log(`${recipe.name} ${manifest.digest}`);
}

export function register(program: Command): void {
  const command = program
    .command('build')
    .description('build recipes, parents first')
    .argument('[names...]', "recipes (default: all of the project's)")
    .addHelpText('after', EXAMPLES);
  addPublishOptions(addBuildOptions(command)).action(async (names: string[]) => {
    const { build } = await import('../build/build-and-publish.ts');
    printBuilt(await build(names, { ...buildOptions(command), ...publishOptions(command) }));
  });
}
