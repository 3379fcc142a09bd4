import { UsageError } from '../../errors.ts';

export interface Identity {
  readonly uid: number;
  readonly gid: number;
  readonly additionalGids: readonly number[];
}

/** An image config's `user[:group]`, by the image's own /etc/passwd and /etc/group. */
export function identityOf(spec: string | undefined, readFile: (path: string) => string): Identity {
  if (!spec) return { uid: 0, gid: 0, additionalGids: [] };
  const [user = '', group = ''] = spec.split(':');
  const table = (path: string): string[][] =>
    readFile(path)
      .split('\n')
      .map((line) => line.split(':'));
  const lookUp = (kind: string, name: string, path: string): { id: number; row?: string[] } => {
    const numeric = /^\d+$/.test(name);
    const row = table(path).find((fields) => fields[numeric ? 2 : 0] === name);
    const id = Number(numeric ? name : row?.[2]);
    if (Number.isInteger(id) && id >= 0 && id < 2 ** 32 - 1) return { id, row };
    throw new UsageError(`the image has no ${kind} ${JSON.stringify(name)} in /${path}`, {
      hint: `Create the ${kind} in a state, or give a numeric id.`,
    });
  };

  const { id: uid, row } = lookUp('user', user || '0', 'etc/passwd');
  if (group) return { uid, gid: lookUp('group', group, 'etc/group').id, additionalGids: [] };
  const memberships = table('etc/group').filter((fields) => row?.[0] && fields[3]?.split(',').includes(row[0]));
  return {
    uid,
    gid: Number(row?.[3]) || 0,
    additionalGids: memberships.map((fields) => Number(fields[2])).filter(Number.isInteger),
  };
}
