import { text } from 'node:stream/consumers';
import { buildRecipes } from '../../build/build.ts';
import type { Session } from '../../build/session.ts';
import { MachineError, UsageError } from '../../errors.ts';
import { hostPlatform } from '../../oci/model.ts';
import { packageRoot } from '../../package.ts';
import { loadRecipe } from '../../recipe/load.ts';
import { saltRuntime } from '../../salt/runtime.ts';
import type { ByNetwork } from '../plan.ts';
import type { Input } from './inputs.ts';

const TIMEOUT_MS = 120_000;

export interface RenderRequest {
  readonly pod: Input;
  readonly installer: Input;
  /** What Fuel's scripts export to the templates. */
  readonly variables: Readonly<Record<string, string | number>>;
  /** By name. The other fields name files among these. */
  readonly files: Readonly<Record<string, Input>>;
  readonly scenario: string;
  readonly defaults: string;
  readonly render: readonly string[];
}

export interface Rendering {
  readonly domain: unknown;
  readonly stages: readonly unknown[];
  readonly networks: ByNetwork;
  /** The master is first. */
  readonly nodes: readonly {
    readonly name: string;
    readonly addresses: ByNetwork;
    readonly settings: Readonly<Record<string, unknown>>;
  }[];
  /** The scenario's nodes for which the pod has no machine. */
  readonly absent: readonly string[];
  readonly rendered: Readonly<Record<string, string>>;
}

/** Templates are code, so Jinja2 runs them in a container that has no network and none of this machine's files. */
export async function render(session: Session, request: RenderRequest): Promise<Rendering> {
  const platform = hostPlatform();
  const recipe = loadRecipe(packageRoot, 'base');
  const [base] = await buildRecipes(session, [recipe]);
  const { mounts, python } = await saltRuntime(session, recipe.salt, platform);
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const engine = await session.engine();
  const sandbox = await engine.start(
    {
      layers: base?.image.layers ?? [],
      platform,
      command: { args: [python, '-I', '-B', '-m', 'bake_guest.deploy.fuel'], env: {} },
      hostname: 'localhost',
      network: 'none',
      resolver: 'mounted',
      mounts,
    },
    AbortSignal.any([session.signal, deadline]),
  );
  try {
    sandbox.stdin.end(JSON.stringify(request));
    const [status, stdout, stderr] = await Promise.all([sandbox.exited, text(sandbox.stdout), text(sandbox.stderr)]);
    if (status !== 0) throw new MachineError(`Jinja2 ended with status ${status}\n${stderr.trim()}`);
    const answer = JSON.parse(stdout) as Rendering | { readonly error: string };
    if (!('error' in answer)) return answer;
    throw new UsageError(answer.error, { hint: "Check that file and the pod's descriptors, or choose another pod." });
  } catch (error) {
    session.signal.throwIfAborted();
    throw deadline.aborted ? new UsageError(`Fuel's templates did not finish within ${TIMEOUT_MS / 1000} s`) : error;
  } finally {
    await sandbox.close();
  }
}
