import type { Command } from 'commander';
import { commonOptions } from './common.ts';

export function register(program: Command): void {
  program
    .command('destroy')
    .description("remove a deployment's nodes, networks, keys and passwords")
    .argument('<scenario>')
    .addHelpText('after', '\nExample:\n  bake destroy minimal')
    .action(async (scenario: string, _flags: object, command: Command) => {
      const { destroyDeployment } = await import('../deploy/destroy.ts');
      const { nodes, networks } = await destroyDeployment(scenario, commonOptions(command));
      console.log(
        nodes + networks > 0 ? `removed ${nodes} nodes and ${networks} networks` : `${scenario} is not deployed`,
      );
    });
}
