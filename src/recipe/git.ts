import { existsSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import { MachineError, UsageError } from '../errors.ts';
import type { Formula } from './recipe.ts';
import { labelOf } from './source.ts';

/** Set when bake runs in a git hook, and would aim git at the user's repository. */
const REPOSITORY_VARIABLES = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_OBJECT_DIRECTORY', 'GIT_COMMON_DIR'];

/** The user's credentials and URL rewrites apply, but no setting that changes the files. */
const SETTINGS = ['core.autocrlf=false', 'core.eol=lf', 'core.hooksPath=/dev/null', 'apply.whitespace=nowarn'];

interface GitResult {
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

/** Puts a revision's files in an empty folder, and returns its commit. */
export async function checkOut(
  { name, git: url, rev = 'HEAD' }: Extract<Formula, { git: string }>,
  folder: string,
  signal: AbortSignal | undefined,
): Promise<string> {
  const run = (...args: string[]): Promise<GitResult> => git(args, folder, signal);
  const must = async (...args: string[]): Promise<void> => {
    const { ok, stderr } = await run(...args);
    if (ok) return;
    throw new MachineError(withoutCredentials(`cannot fetch formula ${name} from ${url}\n${stderr}`), {
      hint: 'Check the address, and that `git ls-remote` can read it with no prompt.',
    });
  };
  await must('init', '--quiet', '--template=');
  let target = 'FETCH_HEAD';
  if (!(await run('fetch', '--quiet', '--depth=1', '--', url, rev)).ok) {
    // A short commit id, or a server with no shallow fetch, needs the whole history.
    await must('fetch', '--quiet', '--update-head-ok', '--', url, '+refs/*:refs/*');
    target = rev;
  }
  const commit = await run('rev-parse', '--verify', '--quiet', '--end-of-options', `${target}^{commit}`);
  if (!commit.ok) {
    throw new UsageError(withoutCredentials(`formula ${name}: ${url} has no revision ${rev}`), {
      hint: 'Set "rev" to a branch, a tag or a commit. If the history was rewritten, build with --refresh.',
    });
  }
  await must('checkout', '--quiet', '--force', '--detach', commit.stdout);
  rmSync(join(folder, '.git'), { recursive: true });
  confineLinks(name, folder);
  return commit.stdout;
}

export async function applyPatch(name: string, patch: string, folder: string, signal?: AbortSignal): Promise<void> {
  const { ok, stderr } = await git(['apply', '--', patch], folder, signal);
  if (ok) return confineLinks(name, folder);
  const applied = (await git(['apply', '--reverse', '--check', '--', patch], folder, signal)).ok;
  throw new UsageError(`${labelOf(patch)}: this patch does not apply to formula ${name}\n${stderr}`, {
    hint: applied ? 'The formula already has this change: remove the patch.' : 'Rebase the patch, or remove it.',
  });
}

async function git(args: readonly string[], cwd: string, signal: AbortSignal | undefined): Promise<GitResult> {
  const result = await execa('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
    cwd,
    env: {
      ...Object.fromEntries(REPOSITORY_VARIABLES.map((name) => [name, undefined])),
      // Inside some other repository, `git apply` would skip every file and report success.
      GIT_CEILING_DIRECTORIES: dirname(cwd),
      GIT_TERMINAL_PROMPT: '0',
    },
    stdin: 'ignore',
    cancelSignal: signal,
    reject: false,
  });
  signal?.throwIfAborted();
  if (result.code === 'ENOENT') {
    throw new MachineError('formulas from git, and patches, need git', { hint: 'Install it: apt-get install git' });
  }
  return { ok: !result.failed, stdout: result.stdout, stderr: result.stderr };
}

/** Salt follows links, so one that leaves a fetched formula would serve this machine's files to its states. */
function confineLinks(name: string, root: string, folder = root): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) confineLinks(name, root, path);
    if (!entry.isSymbolicLink()) continue;
    if (!existsSync(path)) rmSync(path);
    else if (!`${realpathSync(path)}/`.startsWith(`${realpathSync(root)}/`)) {
      throw new UsageError(`formula ${name}: the link ${relative(root, path)} leads out of the formula`, {
        hint: 'If you trust it, clone the formula and use it through "path".',
      });
    }
  }
}

function withoutCredentials(text: string): string {
  return text.replace(/(?<=:\/\/)[^/\s]*@/g, '');
}
