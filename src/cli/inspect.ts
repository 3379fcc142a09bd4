import type { Command } from 'commander';
import type { Inspection } from '../inspect/inspect.ts';
import { formatPlatform } from '../oci/manifest.ts';
import { formatDuration, formatSize, oneLine } from '../progress/format.ts';
import { addBuildOptions, buildOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake inspect salt-master
  bake inspect oci-archive:web.tar --json`;

export function register(program: Command): void {
  const command = program
    .command('inspect')
    .description("show an image's config and layers, and the states that made them")
    .argument('<image>', 'a recipe, built if need be, or any image that `from` can name')
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES);
  addBuildOptions(command).action(async (name: string, { json }: { json?: boolean }) => {
    const found = await (await import('../inspect/inspect.ts')).inspect(name, buildOptions(command));
    console.log(json ? JSON.stringify(found, null, 2) : describeImage(name, found).map(oneLine).join('\n'));
  });
}

function describeImage(name: string, { digest, platform, size, config, layers }: Inspection): string[] {
  return [
    `${name} ${digest}`,
    `${formatPlatform(platform)}, ${formatSize(size)} compressed`,
    '',
    ...Object.entries(config).map(([key, value]) => `${key.padEnd(13)} ${JSON.stringify(value)}`),
    '',
    ...layers.flatMap((layer) => [
      `${layer.digest.slice(7, 19)} ${formatSize(layer.size).padStart(9)}  ${layer.madeBy}`,
      ...layer.states.map(
        (it) => `${formatDuration(it.milliseconds).padStart(22)}    ${it.id} (${it.function} in ${it.sls})`,
      ),
    ]),
  ];
}
