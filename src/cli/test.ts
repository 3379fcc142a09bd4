import type { Command } from 'commander';
import type { CheckResult } from '../check/run.ts';
import { oneLine } from '../progress/format.ts';
import { addBuildOptions, buildOptions, collect } from './common.ts';

const EXAMPLES = `
Examples:
  bake test salt-master
  bake test web --reapply --junit results.xml
  bake test web -e MODE=ci --set salt.version=3006`;

interface Flags {
  readonly reapply?: boolean;
  readonly junit?: string;
  readonly env?: string[];
}

export function register(program: Command): void {
  const command = program
    .command('test')
    .description("start images and run their recipes' tests")
    .argument('[names...]', "recipes (default: all of the project's)")
    .option('--reapply', 'also apply the steps a second time, which must change nothing')
    .option('--junit <file>', 'write the results as JUnit XML')
    .option('-e, --env <name[=value]>', "set a variable in the container; with no value, the host's", collect)
    .addHelpText('after', EXAMPLES);
  addBuildOptions(command).action(async (names: string[], flags: Flags) => {
    const { test } = await import('../check/test.ts');
    const { requirePassed } = await import('../check/run.ts');
    const env = (await import('../run/arguments.ts')).parseVariables(flags.env ?? [], process.env);
    const runTests = (): Promise<CheckResult[]> =>
      test(names, { ...buildOptions(command), reapply: flags.reapply, env });
    const results = flags.junit
      ? await (await import('../check/junit.ts')).withJunit(flags.junit, runTests)
      : await runTests();
    for (const { subject, name, failure } of results) {
      console.log(oneLine(`${failure === undefined ? 'passed' : 'FAILED'}  ${subject}: ${name}`));
    }
    const failed = results.find(({ failure }) => failure !== undefined);
    requirePassed(results, failed && `To look inside the image: bake run ${failed.subject} -it --entrypoint sh`);
  });
}
