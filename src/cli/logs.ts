import type { Command } from 'commander';
import { commonOptions } from './common.ts';
import { wholeNumber } from './deployment.ts';

export function register(program: Command): void {
  program
    .command('logs')
    .description("print what a deployment's services have written")
    .argument('<scenario>')
    .argument('[nodes...]', 'default: all')
    .option('-f, --follow', 'go on printing')
    .option('-n, --tail <lines>', "only each node's last lines", wholeNumber)
    .addHelpText('after', '\nExample:\n  bake logs minimal cfg01 -n 50')
    .action(async (scenario: string, nodes: string[], flags: { follow?: boolean; tail?: number }, command: Command) => {
      const { deploymentLogs } = await import('../deploy/logs.ts');
      const print = (minion: string, line: string): void =>
        console.log(nodes.length === 1 ? line : `${minion} | ${line}`);
      await deploymentLogs(scenario, print, { ...commonOptions(command), ...flags, nodes });
    });
}
