// Where a deployment's files are, inside its containers.

export const STATES = '/srv/salt';
export const MODEL = '/srv/reclass';
export const FUEL = '/root/fuel';

const OWN = '/srv/deployment';
export const FILE_ROOTS = `${OWN}/file-roots`;
export const PILLAR_ROOTS = `${OWN}/pillar-roots`;
export const OWN_PILLAR = `${OWN}/pillar`;
export const SCRIPTS = `${OWN}/stages`;
/** A Python package, and also where `wait_for` is. */
export const AGENT = `${OWN}/bake_deploy`;

/** The master's folders that every deploy replaces whole. */
export const REPLACED = [STATES, MODEL, FUEL, OWN];

export const ACCEPTED_KEYS = '/etc/salt/pki/master/minions';
export const HOSTS = '/etc/hosts.deployment';
