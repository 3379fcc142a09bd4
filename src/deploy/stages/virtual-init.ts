import { messageOf } from '../../errors.ts';
import { MASTER, VIRTUAL_INIT, nodeName, type PlannedNode } from '../plan.ts';
import type { Outcome } from './outcome.ts';
import { allTrue, type Runner } from './runner.ts';

const QUICK_SECONDS = 300;
const BASELINE_SECONDS = 30 * 60;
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
  const { plan, minions } = runner.context;
  const initialise = async (node: PlannedNode): Promise<boolean> => {
    const step = (title: string, work: () => Promise<Outcome>): Promise<boolean> =>
      runner.work(VIRTUAL_INIT, node, title, work);
    const baseline = { mods: [VIRTUAL_INIT], pillar };
    const prepared =
      (await step('refresh pillar', () => refreshPillar(runner, node))) &&
      (await step('sync modules', () => syncModules(runner, node)));
    if (!prepared || node.name === MASTER) return prepared;
    return (
      (await step(`sls ${VIRTUAL_INIT}`, () => minions.call(node.id, 'state.sls', baseline, BASELINE_SECONDS))) &&
      step('answer again', () => minions.call(node.id, 'test.ping', {}, QUICK_SECONDS))
    );
  };
  return (await bringUp(runner, VIRTUAL_INIT, boot)) && allTrue(plan.nodes.map(initialise));
}

/**
 * What is still needed when virtual_init is skipped: targets must match today's pillar. A node that is down is only
 * noted here, and fails the first stage that needs it.
 */
export async function resume(runner: Runner): Promise<boolean> {
  const { plan, minions, report, signal } = runner.context;
  const refresh = async (node: PlannedNode): Promise<void> => {
    try {
      await minions.ping(node.id, RESUME_PING_SECONDS);
      await refreshPillar(runner, node);
    } catch (error) {
      signal.throwIfAborted();
      report({ type: 'note', subject: node.name, text: messageOf(error) });
    }
  };
  if (!(await prepareInventory(runner, 'resume'))) return false;
  await Promise.all(plan.nodes.map(refresh));
  return true;
}

/** It also reloads the node's modules and grains. */
async function refreshPillar({ context }: Runner, { id }: PlannedNode): Promise<Outcome> {
  const kwargs = { wait: true, timeout: 0.8 * QUICK_SECONDS };
  const outcome = await context.minions.call(id, 'saltutil.refresh_pillar', kwargs, QUICK_SECONDS);
  context.onPasswords(await context.agent.request('passwords', { minion: id }));
  return outcome;
}

/** New grains can change pillar and targets. Salt's own refresh after a sync is not waited for, so bake makes it. */
async function syncModules(runner: Runner, node: PlannedNode): Promise<Outcome> {
  const kwargs = { saltenv: 'base', refresh: false };
  const outcome = await runner.context.minions.call(node.id, 'saltutil.sync_all', kwargs, QUICK_SECONDS);
  return outcome.failure === undefined ? refreshPillar(runner, node) : outcome;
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
      report({ type: 'note', subject: nodeName(minion), text });
    }
    return {};
  });
}
