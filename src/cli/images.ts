import type { Command } from 'commander';
import { formatSize } from '../progress/format.ts';
import { commonOptions } from './common.ts';

export function register(program: Command): void {
  const command = program
    .command('images')
    .description('list the images in the store')
    .option('--json', 'print JSON')
    .action(async ({ json }: { json?: boolean }) => {
      const images = await (await import('../store/images.ts')).images(commonOptions(command));
      if (json) return console.log(JSON.stringify(images, null, 2));
      const rows = images.map(({ name, platform, manifest, layers, created, file }) => [
        name,
        `${platform.os}/${platform.architecture}`,
        manifest.digest.slice(0, 19),
        formatSize(layers.reduce((total, { size }) => total + size, 0)),
        created?.slice(0, 16).replace('T', ' ') ?? '',
        file,
      ]);
      const table = [['NAME', 'PLATFORM', 'DIGEST', 'SIZE', 'CREATED (UTC)', 'RECIPE'], ...rows];
      const width = (column: number): number => Math.max(...table.map((row) => row[column]?.length ?? 0));
      for (const row of table)
        console.log(
          row
            .map((cell, column) => cell.padEnd(width(column)))
            .join('  ')
            .trimEnd(),
        );
    });
}
