import { MASTER, VIRTUAL_INIT, type PlannedNode } from '../plan.ts';
import type { Outcome } from './outcome.ts';
import { allTrue, type Runner } from './runner.ts';

const QUICK = { attempts: 1, timeoutSeconds: 300 };
const REFRESH_PILLAR = {
  ...QUICK,
  title: 'refresh pillar',
  function: 'saltutil.refresh_pillar',
  kwargs: { wait: true, timeout: 240 },
};
// It comes before the refresh, which loads the new modules. Without a saltenv, it would compile pillar to find one.
const SYNC_MODULES = {
  ...QUICK,
  title: 'sync modules',
  function: 'saltutil.sync_all',
  kwargs: { saltenv: 'base', refresh: false },
};
const RESUME_PING_SECONDS = 30;

export interface Boot {
  /** How long a node may take to answer. */
  readonly seconds: number;
  /** The nodes that this deploy made. */
  readonly fresh: readonly PlannedNode[];
}

/** Prepares the inventory, and waits until every node answers. */
export async function bringUp(runner: Runner, stage: string, { seconds, fresh }: Boot): Promise<boolean> {
  const { plan, minions } = runner.context;
  const ping = (node: PlannedNode): Promise<boolean> =>
    runner.work(stage, node, 'answer', () => minions.ping(node.id, seconds, fresh.includes(node)).then(() => ({})));
  return (await prepareInventory(runner, stage)) && allTrue(plan.nodes.map(ping));
}

export async function virtualInit(runner: Runner, pillar: object, boot: Boot): Promise<boolean> {
  const { nodes } = runner.context.plan;
  const baseline = {
    title: `sls ${VIRTUAL_INIT}`,
    function: 'state.sls',
    kwargs: { mods: [VIRTUAL_INIT], pillar },
    attempts: 1,
    timeoutSeconds: 30 * 60,
  };
  const initialise = async (node: PlannedNode): Promise<boolean> => {
    const ping = { ...QUICK, title: 'answer again', function: 'test.ping', kwargs: {} };
    for (const job of [SYNC_MODULES, REFRESH_PILLAR, ...(node.name === MASTER ? [] : [baseline, ping])]) {
      if (!(await runner.job(VIRTUAL_INIT, node, job))) return false;
    }
    return true;
  };
  return (await bringUp(runner, VIRTUAL_INIT, boot)) && allTrue(nodes.map(initialise));
}

/**
 * What is still needed when virtual_init is skipped: targets must match today's pillar. A node that is down is only
 * noted here, and fails the first stage that needs it.
 */
export async function resume(runner: Runner, stage: string): Promise<boolean> {
  const { plan, minions, report, signal } = runner.context;
  const refresh = async ({ id, name }: PlannedNode): Promise<void> => {
    try {
      await minions.ping(id, RESUME_PING_SECONDS);
      await minions.call(id, REFRESH_PILLAR.function, REFRESH_PILLAR.kwargs, REFRESH_PILLAR.timeoutSeconds);
    } catch (error) {
      signal.throwIfAborted();
      report({ type: 'note', subject: name, text: (error as Error).message });
    }
  };
  if (!(await prepareInventory(runner, stage))) return false;
  await Promise.all(plan.nodes.map(refresh));
  return true;
}

function prepareInventory(runner: Runner, stage: string): Promise<boolean> {
  const { plan, agent, report } = runner.context;
  const [master] = plan.nodes;
  const model = plan.model && {
    master: master.id,
    minions: plan.nodes.map(({ id }) => id),
    standIns: plan.model.standIns,
  };
  return runner.work(stage, master, 'prepare the inventory', async (): Promise<Outcome> => {
    for (const [minion, references] of Object.entries(await agent.request('prepare', { model: model ?? null }))) {
      const text = `no class defines these, so they have stand-ins: ${references.join(', ')}`;
      report({ type: 'note', subject: minion.replace(/\..*/, ''), text });
    }
    return {};
  });
}
