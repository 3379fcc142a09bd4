import { Command, CommanderError } from 'commander';
import { BakeError, MachineError, hasCode, messageOf } from '../errors.ts';
import { version } from '../package.ts';
import * as build from './build.ts';
import { addCommonOptions, interrupted } from './common.ts';
import * as completion from './completion.ts';
import * as deploy from './deploy.ts';
import * as destroy from './destroy.ts';
import * as diff from './diff.ts';
import * as doctor from './doctor.ts';
import * as exec from './exec.ts';
import * as images from './images.ts';
import * as init from './init.ts';
import * as inspect from './inspect.ts';
import * as lock from './lock.ts';
import * as logs from './logs.ts';
import * as plan from './plan.ts';
import * as prune from './prune.ts';
import { addRootless } from './rootless.ts';
import * as run from './run.ts';
import * as schema from './schema.ts';
import * as slsBuild from './sls-build.ts';
import * as status from './status.ts';
import * as test from './test.ts';

const COMMANDS = [
  build,
  plan,
  slsBuild,
  run,
  test,
  deploy,
  status,
  exec,
  logs,
  destroy,
  images,
  inspect,
  diff,
  init,
  schema,
  doctor,
  completion,
  lock,
  prune,
];

const EXAMPLES = `
Examples:
  bake build salt-master    a shipped recipe
  bake init                 a project of your own, from the states in this folder or from nothing
  bake build && bake test   build its recipes, and check the running images`;

const INTERRUPTED = 130;
const WRONG_USAGE = 2;

const program = new Command('bake')
  .description('Build container images from Salt states.')
  .version(version)
  .exitOverride()
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', EXAMPLES)
  .showHelpAfterError('Add --help for usage.');
addRootless(program);
addCommonOptions(program);
for (const command of COMMANDS) command.register(program);

function asBakeError(error: unknown): BakeError {
  if (error instanceof BakeError) return error;
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) {
    return new MachineError(`the disk is full: ${messageOf(error)}`, {
      hint: 'Free some space, as with `bake prune`.',
    });
  }
  const fromSystem = error instanceof Error && 'syscall' in error;
  return new MachineError(error instanceof Error && !fromSystem ? (error.stack ?? error.message) : messageOf(error));
}

/** Prints an error once, and gives the exit status. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
  const { message, hint, exitCode } = interrupted.aborted
    ? { message: 'interrupted', hint: undefined, exitCode: INTERRUPTED }
    : asBakeError(error);
  if (program.opts().progress === 'json') console.error(JSON.stringify({ type: 'error', message, hint, exitCode }));
  else console.error([/^.+:\d+:\d+: /.test(message) ? message : `bake: ${message}`, hint].filter(Boolean).join('\n'));
  return exitCode;
}

// A reader that has seen enough, such as `head`, is no failure.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => hasCode(error, 'EPIPE') || (process.exitCode = asBakeError(error).exitCode));
}

program.parseAsync().catch((error: unknown) => (process.exitCode = report(error)));
