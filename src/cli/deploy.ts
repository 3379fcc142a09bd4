import { Option, type Command } from 'commander';
import type { DeployOptions, FuelOptions } from '../deploy/options.ts';
import type { EngineName } from '../engine/engine.ts';
import { UsageError } from '../errors.ts';
import { commonOptions } from './common.ts';
import { printDeployment, wholeNumber } from './deployment.ts';

interface Flags {
  readonly scenario?: string;
  readonly fuel?: string;
  readonly base?: string;
  readonly lab?: string;
  readonly pod?: string;
  readonly systemModel?: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
  readonly e?: number;
  readonly F?: number;
  readonly f?: number;
  readonly E?: number;
  readonly N?: boolean;
  readonly m?: boolean;
  readonly o?: string;
  readonly D?: boolean;
  readonly logs?: string;
  readonly report?: string;
  readonly junit?: string;
  readonly bootTimeout?: number;
  readonly engine?: EngineName;
}

const EXAMPLES = `
Examples:
  bake deploy -s minimal
  bake deploy -s os-control-noha --junit deploy.xml -L logs.tar.gz
  bake deploy -s site -ff
  bake deploy --fuel fuel -b pharos -l ericsson -p virtual1 -s os-nosdn-nofeature-noha --dry-run`;

const count = (_: string, times: number | undefined): number => (times ?? 0) + 1;

export function register(program: Command): void {
  program
    .command('deploy')
    .description("start a scenario's master and nodes on Docker or Podman, and run its stages")
    .argument('[scenario]', 'the same as -s')
    .option('-s, --scenario <name>', "scenarios/NAME.yaml, a shipped scenario, or with --fuel one of Fuel's")
    .option('-d, --dry-run', 'print the plan, and start nothing')
    .option('-e', 'run no stages; twice, run only virtual_init', count)
    .option('-F', 'the same as -e', count)
    .option('-f', 'leave the nodes as they are, and skip one more stage each time it is given', count)
    .option('-E', 'replace every node; three times, only destroy the deployment', count)
    .option('-D', 'set CI_DEBUG for stage scripts')
    .option('-L, --logs <file>', "collect every node's logs into a .tar.gz")
    .option('--json', 'print the plan or the report as JSON')
    .option('--report <file>', 'write the report as JSON')
    .option('--junit <file>', 'write the report as JUnit XML')
    .option('--boot-timeout <seconds>', 'how long a node may take to answer at first', wholeNumber)
    .addOption(new Option('--engine <name>', 'what builds the images').choices(['native', 'docker']))
    .optionsGroup("Fuel's own scenarios:")
    .option('--fuel <dir>', 'a checkout of Fuel')
    .option('-b, --base <uri>', 'the folder or URL that holds labs/')
    .option('-l, --lab <name>', 'the lab')
    .option('-p, --pod <name>', 'the pod')
    .option('--system-model <dir>', "the system.* classes, if Fuel's submodule is empty")
    .option('-N', 'render the model without a virtual control plane')
    .option('-m', 'render with single-socket compute nodes')
    .option('-o <os>', "render for this operating system; the nodes' image stays the same")
    .option('-P', 'no effect: bake installs nothing on this machine')
    .option('-S <dir>', 'no effect: the store is $BAKE_HOME')
    .addHelpText('after', EXAMPLES)
    .action(run);
}

async function run(argument: string | undefined, flags: Flags, command: Command): Promise<void> {
  const scenario = flags.scenario ?? argument;
  if (scenario === undefined || (argument ?? scenario) !== scenario) {
    throw new UsageError('name one scenario', { hint: 'For example: bake deploy -s minimal' });
  }
  const options = { ...commonOptions(command), ...deployOptions(flags) };
  const { deploy, planDeployment } = await import('../deploy/deploy.ts');
  if (flags.dryRun) return printDeployment(await planDeployment(scenario, options), flags.json);
  if ((flags.E ?? 0) >= 3) {
    await (await import('../deploy/destroy.ts')).destroyDeployment(scenario, options);
    return;
  }
  try {
    const report = await deploy(scenario, options);
    printDeployment(report, flags.json);
    if (!flags.json)
      console.log(`${scenario} is up: ${report.changed} states changed, ${report.tests.length} tests passed`);
  } catch (error) {
    const { DeployFailedError } = await import('../deploy/report.ts');
    if (flags.json && error instanceof DeployFailedError) printDeployment(error.report, true);
    throw error;
  }
}

function deployOptions(flags: Flags): DeployOptions {
  return {
    fuel: fuelOptions(flags),
    stages: (['all', 'none'] as const)[(flags.e ?? 0) + (flags.F ?? 0)] ?? 'virtual_init',
    skip: flags.f,
    erase: Boolean(flags.E),
    debug: flags.D,
    bootTimeoutSeconds: flags.bootTimeout,
    engine: flags.engine,
    reportFile: flags.report,
    junitFile: flags.junit,
    logsFile: flags.logs,
  };
}

function fuelOptions({ fuel: checkout, base, lab, pod, systemModel, N, m, o }: Flags): FuelOptions | undefined {
  if (checkout === undefined) {
    if ([base, lab, pod, systemModel, N, m, o].every((value) => value === undefined)) return undefined;
    throw new UsageError('-b, -l, -p, -N, -m, -o and --system-model need --fuel', {
      hint: "A scenario of bake's names its descriptors in cluster.pod and cluster.installer.",
    });
  }
  if (!lab || !pod)
    throw new UsageError('--fuel needs a lab and a pod', { hint: 'For example: -l ericsson -p virtual1' });
  return { checkout, base, lab, pod, systemModel, virtualControlPlane: !N, singleSocket: m, operatingSystem: o };
}
