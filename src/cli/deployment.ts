// What the commands on scenarios share.
import { InvalidArgumentError } from 'commander';
import type { PlanSummary } from '../deploy/plan.ts';
import type { DeploymentStatus } from '../deploy/status.ts';
import { formatTable } from '../progress/format.ts';

export function wholeNumber(text: string): number {
  if (!/^\d{1,6}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** Prints a plan, a report or a status. */
export function printDeployment(deployment: PlanSummary | DeploymentStatus, json = false): void {
  if (json) return console.log(JSON.stringify(deployment, null, 2));
  const outcomes = 'outcomes' in deployment ? deployment.outcomes : undefined;
  const networks = Object.keys(deployment.nodes[0]?.addresses ?? {});
  const header = ['node', ...networks, ...(outcomes ? ['state'] : [])].map((title) => title.toUpperCase());
  const rows = deployment.nodes.map((node) => [
    node.id,
    ...networks.map((network) => node.addresses[network] ?? ''),
    ...('state' in node ? [node.state] : []),
  ]);
  console.log(formatTable([header, ...rows]));
  const stages = deployment.stages.map((stage) => (outcomes ? `${stage} (${outcomes[stage] ?? 'not run'})` : stage));
  console.log(`stages: ${stages.join(', ') || 'none'}`);
}
