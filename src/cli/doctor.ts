import type { Command } from 'commander';
import { MachineError } from '../errors.ts';
import { commonOptions } from './common.ts';

const EXAMPLES = `
Examples:
  bake doctor
  DOCKER_HOST=ssh://builder.example.com bake doctor --json`;

export function register(program: Command): void {
  const command = program
    .command('doctor')
    .description('check that this machine can build, and say how to fix what cannot')
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES)
    .action(async ({ json }: { json?: boolean }) => {
      const findings = await (await import('../doctor/doctor.ts')).doctor(commonOptions(command));
      const lines = findings.map(({ status, name, detail, hint }) =>
        [`${status.padEnd(8)} ${name}: ${detail}`, ...(hint ? [hint] : [])].join('\n').replaceAll('\n', '\n         '),
      );
      console.log(json ? JSON.stringify(findings, null, 2) : lines.join('\n'));
      if (findings.some(({ status }) => status === 'error')) throw new MachineError('this machine cannot build yet');
    });
}
