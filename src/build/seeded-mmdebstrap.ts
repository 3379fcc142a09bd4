// mmdebstrap in a container of a seed image, for a machine that cannot run it.
import { text } from 'node:stream/consumers';
import { UsageError } from '../errors.ts';
import type { Platform } from '../oci/model.ts';
import { recipeFromText } from '../recipe/load.ts';
import type { MmdebstrapRun } from './mmdebstrap.ts';
import { pulledBase, type OutsideBase } from './pulled-base.ts';
import type { Session } from './session.ts';
import { startTool } from './tool-sandbox.ts';

const DEFAULT_SEED = 'debian:bookworm-slim';

// mmdebstrap gives apt settings of its own, so the host's certificates must be at the usual path.
const SCRIPT = `
  { apt-get update --error-on=any && apt-get install -y --no-install-recommends mmdebstrap; } >&2
  mkdir -p /etc/ssl/certs
  cp "$SSL_CERT_FILE" /etc/ssl/certs/ca-certificates.crt
  TMPDIR=/.bake/root LC_ALL=C exec mmdebstrap "$@"`;

function seedOf({ project }: Session): OutsideBase {
  const from = process.env.BAKE_SEED_IMAGE || DEFAULT_SEED;
  const wrong = (reason: string): UsageError =>
    new UsageError(`BAKE_SEED_IMAGE is ${JSON.stringify(from)}: ${reason}`, {
      hint: `Name a Debian image as a recipe's \`from\` would, such as ${DEFAULT_SEED}.`,
    });
  if (!/[:/@]/.test(from)) throw wrong('a seed cannot be a recipe');
  try {
    return recipeFromText(project, 'seed', JSON.stringify({ from })).from as OutsideBase;
  } catch (error) {
    throw error instanceof UsageError ? wrong(error.message.replace(/^.*?:\d+:\d+: /, '')) : error;
  }
}

export async function runSeeded(session: Session, args: readonly string[], platform: Platform): Promise<MmdebstrapRun> {
  const { layers } = await pulledBase(session, seedOf(session), platform);
  const sandbox = await startTool(session, {
    layers,
    platform,
    args: ['sh', '-ec', SCRIPT, 'sh', ...args],
    env: session.epoch === undefined ? {} : { SOURCE_DATE_EPOCH: String(session.epoch) },
    mounts: [{ kind: 'scratch', target: '/.bake/root' }],
  });
  const stderr = text(sandbox.stderr);
  return {
    stdout: sandbox.stdout,
    async finish() {
      try {
        return { failed: (await sandbox.exited) !== 0, stderr: await stderr };
      } finally {
        await sandbox.close();
      }
    },
  };
}
