import type { Command } from 'commander';
import { UsageError } from '../errors.ts';
import { formatSize } from '../progress/format.ts';
import { commonOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake prune                    empty the cache, and keep the named images
  bake prune --older-than 14d
  bake prune --max-size 5GB`;

async function parseAge(text: string): Promise<number> {
  const age = (await import('../recipe/fields.ts')).anyDuration.safeParse(text);
  if (age.success) return age.data;
  throw new UsageError(`--older-than is ${JSON.stringify(text)}`, { hint: 'Give an age, such as 12h or 30d.' });
}

export function register(program: Command): void {
  const command = program
    .command('prune')
    .description('remove cached data from the store')
    .option('--older-than <age>', 'only what has not been used for this long')
    .option('--max-size <size>', 'only the least recently used, down to this size')
    .option('--images', 'forget the named images too')
    .addHelpText('after', EXAMPLES)
    .action(async (flags: { olderThan?: string; maxSize?: string; images?: boolean }) => {
      const { parseSize, prune } = await import('../store/prune.ts');
      const { freed, left } = await prune({
        ...commonOptions(command),
        olderThan: flags.olderThan === undefined ? undefined : await parseAge(flags.olderThan),
        maxSize: flags.maxSize === undefined ? undefined : parseSize(flags.maxSize, '--max-size'),
        images: flags.images,
      });
      console.log(`Freed ${formatSize(freed)}; ${formatSize(left)} of cache is left.`);
    });
}
