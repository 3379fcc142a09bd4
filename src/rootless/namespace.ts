import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import type { Duplex } from 'node:stream';
import { promisify } from 'node:util';
import { findProgram } from '../engine/programs.ts';
import { idMap, type IdRange } from './ids.ts';

/** Waits for its ids, since only a program started after that has root's capabilities. It dies with its parent. */
const GATE = 'echo >&3; read -r go <&3 && exec setpriv --pdeathsig KILL "$@" 3>&-';

/**
 * Starts Node as the root of a new user namespace, where the native engine can run, and where files of the user's
 * subordinate ids can be read and removed. Gives nothing where the machine allows no such namespace.
 */
export async function startInNamespace(
  args: readonly string[],
  { ipc }: { readonly ipc: boolean },
): Promise<ChildProcess | undefined> {
  let gate: Duplex | undefined;
  try {
    const user = userInfo();
    const uids = idMap(readFileSync('/etc/subuid', 'utf8'), user, user.uid);
    const gids = idMap(readFileSync('/etc/subgid', 'utf8'), user, user.gid);
    if (!uids || !gids) return undefined;
    const [unshare, newuidmap, newgidmap] = [
      findProgram('unshare'),
      findProgram('newuidmap'),
      findProgram('newgidmap'),
    ];
    // A refusal here is silent. The real process shares bake's stderr.
    await promisify(execFile)(unshare, ['--user', 'setpriv', '--version']);

    const child = spawn(unshare, ['--user', 'sh', '-c', GATE, 'bake', process.execPath, ...args], {
      stdio: ['inherit', 'inherit', 'inherit', 'pipe', ...(ipc ? ['ipc' as const] : [])],
      serialization: 'advanced',
      // Inside, these would default to root's.
      env: { XDG_RUNTIME_DIR: `/run/user/${user.uid}`, ...process.env, HOME: homedir() },
    });
    gate = (child.stdio[3] as Duplex).on('error', () => undefined);
    await Promise.race([once(gate, 'data'), once(child, 'exit')]);
    const write = (program: string, map: IdRange[]): Promise<unknown> =>
      promisify(execFile)(program, [child.pid, ...map.flat()].map(String));
    await Promise.all([write(newuidmap, uids), write(newgidmap, gids)]);
    gate.write('\n');
    return child;
  } catch {
    return undefined;
  } finally {
    gate?.end();
  }
}
