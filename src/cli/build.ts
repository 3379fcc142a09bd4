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
    .option('--report <file.html>', 'write a page with the timeline, cache hits and layer sizes')
    .addHelpText('after', EXAMPLES);
  addPublishOptions(addBuildOptions(command)).action(async (names: string[], { report }: { report?: string }) => {
    const { build } = await import('../build/build-and-publish.ts');
    const options = { ...buildOptions(command), ...publishOptions(command) };
    if (!report) return printBuilt(await build(names, options));
    const { withReport } = await import('../report/report.ts');
    printBuilt(await withReport(report, options, (observed) => build(names, observed)));
  });
}
