import { readFileSync, statSync } from 'node:fs';
import { Option, type Command } from 'commander';
import type { BuildOptions, CommonOptions } from '../build/options.ts';
import { UsageError, messageOf } from '../errors.ts';
import type { Platform } from '../oci/model.ts';
import type { Report } from '../progress/events.ts';
import { PROGRESS_MODES, renderer, type ProgressMode } from '../progress/render.ts';

const interruption = new AbortController();
let progress: Report | undefined;

export const interrupted: AbortSignal = interruption.signal;

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The options of every command, which may come before or after its name. */
export function addCommonOptions(program: Command): Command {
  return program
    .option('-C, --project <dir>', 'the project folder (default: the current one)')
    .addOption(new Option('--progress <mode>', 'how to show progress').choices(PROGRESS_MODES).default('auto'))
    .hook('preAction', async (_, action) => {
      const flags = action.optsWithGlobals<{ project?: string; progress: ProgressMode; onFailure?: string }>();
      if (
        flags.project &&
        action.name() !== 'init' &&
        !statSync(flags.project, { throwIfNoEntry: false })?.isDirectory()
      ) {
        throw new UsageError(`there is no folder ${flags.project}`, {
          hint: '-C names the folder that holds images/.',
        });
      }
      // A shell needs the terminal to itself.
      const plain = flags.onFailure === 'shell' && flags.progress !== 'json';
      progress = await renderer(plain ? 'plain' : flags.progress, process.stderr);
    });
}

export function commonOptions(command: Command): CommonOptions {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());
  return { project: command.optsWithGlobals<{ project?: string }>().project, onEvent: progress, signal: interrupted };
}

export function addBuildOptions(command: Command): Command {
  return command
    .option('--pillar <json>', "merge this over the recipe's pillar", collect)
    .option('--set <key.path=value>', 'override a key of the recipe', collect)
    .option('--secret <pillar:key=env:NAME|file:PATH>', 'a pillar value that reaches no layer, log or record', collect)
    .option('--no-cache', "run the named recipes' steps and commands again")
    .option('--refresh', 'fetch the base, package indexes and formulas again')
    .addOption(new Option('--engine <name>', 'default: native where it can run').choices(['native', 'docker']))
    .addOption(new Option('--network <mode>', 'default: private, outbound only').choices(['private', 'host', 'none']))
    .option('--platform <list>', 'such as linux/amd64,linux/arm64')
    .addOption(new Option('--on-failure <action>', 'open a shell in a failed step').choices(['exit', 'shell']));
}

export function buildOptions(command: Command): BuildOptions {
  type Flags = Pick<BuildOptions, 'pillar' | 'set' | 'refresh' | 'engine' | 'network' | 'onFailure'>;
  const flags = command.opts<Flags & { secret?: string[]; cache?: boolean; platform?: string }>();
  const { pillar, set, refresh, engine, network, onFailure } = flags;
  if (onFailure === 'shell' && !process.stdin.isTTY) {
    throw new UsageError('--on-failure shell needs a terminal', { hint: 'Run it in one, or leave the option out.' });
  }
  return {
    ...commonOptions(command),
    ...{ pillar, set, refresh, engine, network, onFailure },
    secrets: Object.fromEntries((flags.secret ?? []).map(readSecret)),
    noCache: flags.cache === false,
    platforms: flags.platform ? [...new Set(flags.platform.split(','))].map(parsePlatform) : undefined,
  };
}

function parsePlatform(text: string): Platform {
  const architecture = /^linux\/(amd64|arm64)(\/v8)?$/.exec(text.trim())?.[1];
  if (architecture) return { os: 'linux', architecture };
  throw new UsageError(`bake cannot build for ${JSON.stringify(text)}`, { hint: 'Use linux/amd64 or linux/arm64.' });
}

function readSecret(text: string): [string, string] {
  const [, path, kind, source] = /^([^=]+)=(env|file):(.+)$/s.exec(text) ?? [];
  // The argument is not repeated: it may be the secret itself.
  if (!path || !source) throw new UsageError('--secret takes PILLAR:KEY=env:NAME or PILLAR:KEY=file:PATH');
  const value = kind === 'env' ? process.env[source] : readSecretFile(path, source);
  if (!value?.trim()) throw new UsageError(`--secret ${path}: ${kind}:${source} is empty or not set`);
  return [path, value];
}

function readSecretFile(path: string, file: string): string {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
    // An editor ends a password with a line break. A key of several lines needs its own.
    return text.replace(/^([^\r\n]*)\r?\n$/, '$1');
  } catch (cause) {
    throw new UsageError(`--secret ${path}: cannot read ${file}: ${messageOf(cause)}`, {
      hint: 'Name a readable file of UTF-8 text.',
      cause,
    });
  }
}
