import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { commonOptions } from './common.ts';

export function register(program: Command): void {
  program
    .command('exec')
    .description('run a command on a node of a deployment, and exit with its status')
    .argument('<scenario>')
    .argument('<node>', 'its name or minion id')
    .argument('[command...]', 'after --; default: a shell')
    .addHelpText('after', "\nExamples:\n  bake exec minimal cfg01 -- salt '*' test.ping\n  bake exec minimal cmp001")
    .action(async (scenario: string, node: string, args: string[], _flags: object, command: Command) => {
      const { execOnNode } = await import('../deploy/exec.ts');
      const { stdin, stdout, stderr } = process;
      const terminal = stdin.isTTY && stdout.isTTY;
      const running = await execOnNode(scenario, node, args.length > 0 ? args : ['bash'], {
        ...commonOptions(command),
        terminal,
      });
      if (!terminal) stdin.pipe(running.stdin);
      const output = [
        pipeline(running.stdout, stdout, { end: false }),
        pipeline(running.stderr, stderr, { end: false }),
      ];
      try {
        [process.exitCode] = await Promise.all([running.exited, ...output]);
      } finally {
        // An input that stays open would keep bake from exiting.
        stdin.destroy();
      }
    });
}
