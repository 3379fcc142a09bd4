import type { Command } from 'commander';
import { FailedError } from '../errors.ts';
import type { Difference } from '../inspect/diff.ts';
import { oneLine } from '../progress/format.ts';
import { addBuildOptions, buildOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake diff base salt-minion
  bake diff registry.example.com/web:1 web --exit-code`;

const SIGNS = { added: '+', removed: '-', changed: '~' };

interface Flags {
  readonly json?: boolean;
  readonly exitCode?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command('diff')
    .description("compare two images' files, packages and config")
    .argument('<before>', 'a recipe, built if need be, or any image that `from` can name')
    .argument('<after>', 'another')
    .option('--json', 'print JSON')
    .option('--exit-code', 'exit 1 if they differ')
    .addHelpText('after', EXAMPLES);
  addBuildOptions(command).action(async (before: string, after: string, flags: Flags) => {
    const difference = await (await import('../inspect/diff.ts')).diff(before, after, buildOptions(command));
    const lines = describeDifference(difference).map(oneLine);
    console.log(flags.json ? JSON.stringify(difference, null, 2) : lines.join('\n') || 'No differences.');
    if (flags.exitCode && lines.length > 0) throw new FailedError('the images differ');
  });
}

function describeDifference({ files, packages, config }: Difference): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`${title} (${lines.length})`, ...lines.map((line) => `  ${line}`)] : [];
  const fileLines = files.map(
    ({ path, change, details }) => `${SIGNS[change]} ${path}${details.length > 0 ? ` (${details.join(', ')})` : ''}`,
  );
  return [
    ...section('Files', fileLines),
    ...section(
      'Packages',
      packages.map(({ type, name, before, after }) => describeChange(`${type} ${name}`, before, after)),
    ),
    ...section(
      'Config',
      config.map((it) => describeChange(it.key, JSON.stringify(it.before), JSON.stringify(it.after))),
    ),
  ];
}

function describeChange(name: string, before: string | undefined, after: string | undefined): string {
  if (before && after) return `${SIGNS.changed} ${name} ${before} -> ${after}`;
  return `${after ? SIGNS.added : SIGNS.removed} ${name} ${after ?? before}`;
}
