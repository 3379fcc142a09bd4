// Where a deployment's files are, inside its containers.

export const STATES = '/srv/salt';
export const MODEL = '/srv/reclass';
export const FUEL = '/root/fuel';

/** It is also where the agent's Python finds its packages. */
export const OWN = '/srv/deployment';
export const FILE_ROOTS = `${OWN}/file-roots`;
export const PILLAR_ROOTS = `${OWN}/pillar-roots`;
export const OWN_PILLAR = `${OWN}/pillar`;
export const SCRIPTS = `${OWN}/stages`;
/** The agent's package, and also where `wait_for` is. */
export const AGENT = `${OWN}/bake_guest/deploy`;

/** The master's folders that every deploy replaces whole. */
export const REPLACED = [STATES, MODEL, FUEL, OWN];

/** Where one of a scenario's file or pillar roots is, below `FILE_ROOTS` or `PILLAR_ROOTS`. */
export function numberedRoot(folder: string, index: number): string {
  return `${folder}/${index}`;
}

export const ACCEPTED_KEYS = '/etc/salt/pki/master/minions';
export const HOSTS = '/etc/hosts.deployment';
