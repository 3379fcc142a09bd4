import type { Command } from 'commander';
import { commonOptions } from './common.ts';
import { printDeployment } from './deployment.ts';

export function register(program: Command): void {
  program
    .command('status')
    .description("show a deployment's nodes and stages")
    .argument('<scenario>')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  bake status minimal --json')
    .action(async (scenario: string, { json }: { json?: boolean }, command: Command) => {
      const { deploymentStatus } = await import('../deploy/status.ts');
      printDeployment(await deploymentStatus(scenario, commonOptions(command)), json);
    });
}
