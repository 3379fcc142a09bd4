import type { Command } from 'commander';
import { formatPlatform } from '../oci/manifest.ts';
import { formatSize, formatTable } from '../progress/format.ts';
import { commonOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake images
  bake images --json | jq -r '.[].manifest.digest'`;

export function register(program: Command): void {
  const command = program
    .command('images')
    .description('list the images in the store')
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES)
    .action(async ({ json }: { json?: boolean }) => {
      const images = await (await import('../store/images.ts')).images(commonOptions(command));
      if (json) return console.log(JSON.stringify(images, null, 2));
      const rows = images.map(({ name, platform, manifest, layers, created, file }) => [
        name,
        formatPlatform(platform),
        manifest.digest.slice(0, 19),
        formatSize(layers.reduce((total, { size }) => total + size, 0)),
        created?.slice(0, 16).replace('T', ' ') ?? '',
        file,
      ]);
      console.log(formatTable([['NAME', 'PLATFORM', 'DIGEST', 'SIZE', 'CREATED (UTC)', 'RECIPE'], ...rows]));
    });
}
