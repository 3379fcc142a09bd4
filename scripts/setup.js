// Sets up whatever is missing in a checkout: `run` for the command, `test` or `all` for the tests too.
// It uses only Node's own modules, since it is what installs the others.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { fileURLToPath } from 'node:url';

const NATIVE_ENGINE = ['runc', 'slirp4netns', 'mmdebstrap', 'debian-archive-keyring', 'tini', 'uidmap', 'git', 'zstd'];

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const forTests = process.argv[2] !== 'run';

/** Output goes to stderr, which leaves stdout to the command's results. */
function run(program, ...args) {
  console.error(`setup: ${program} ${args.join(' ')}`);
  execFileSync(program, args, { stdio: ['inherit', 2, 2], env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } });
}

function isStale(product, sources) {
  const changed = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return sources.some((source) => changed(source) > changed(product));
}

function filesIn(folder) {
  return readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
}

function missingPackages() {
  const listed = forTests ? filesIn('test/packages').flatMap((file) => readFileSync(file, 'utf8').split('\n')) : [];
  const query = spawnSync('dpkg-query', ['-W', '-f', '${db:Status-Status} ${Package}\n'], { encoding: 'utf8' });
  const installed = new Set(query.stdout.split('\n'));
  return [...new Set([...NATIVE_ENGINE, ...listed])].filter((name) => name && !installed.has(`installed ${name}`));
}

async function mayUseSudo() {
  if (process.env.BAKE_SETUP_SUDO === '1') return true;
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question('setup: install them with sudo? [y/N] ');
  terminal.close();
  return /^y/i.test(answer);
}

/** What could not be installed, if anything. */
async function installPackages() {
  if (!existsSync('/usr/bin/apt-get')) return forTests ? 'the tests need Debian or Ubuntu' : undefined;
  const missing = missingPackages();
  if (missing.length === 0) return undefined;
  console.error(`setup: these system packages are missing: ${missing.join(' ')}`);
  const isRoot = process.getuid() === 0;
  if (!isRoot && !(await mayUseSudo())) return 'install them with apt-get, or set BAKE_SETUP_SUDO=1 to allow sudo';
  const aptGet = [...(isRoot ? [] : ['sudo']), 'apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=300'];
  try {
    run(...aptGet, 'update');
  } catch {
    console.error('setup: a package source could not be read; going on with the others');
  }
  run(...aptGet, 'install', '-y', '--no-install-recommends', ...missing);
  return undefined;
}

try {
  if (isStale('node_modules/.package-lock.json', ['package-lock.json'])) run('npm', 'ci', '--ignore-scripts');
  if (isStale('dist/command.v8', ['package-lock.json', 'scripts/bundle.js', ...filesIn('src')]))
    run('node', 'scripts/bundle.js');
  const problem = await installPackages();
  if (problem) console.error(`setup: ${problem}`);
  // The command may still work, through Docker or Podman.
  if (problem && forTests) process.exitCode = 3;
} catch (error) {
  console.error(`setup: ${error.message}`);
  process.exitCode = 3;
}
