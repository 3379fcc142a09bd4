import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { MachineError, hasCode } from '../../errors.ts';
import type { SandboxSpec } from '../engine.ts';
import { findProgram } from '../programs.ts';
import type { OverlayMount } from './overlay.ts';
import { startProcess, type HostProcess } from './process.ts';

/**
 * Runs in a mount namespace of its own, so that its mounts go when it does. It obeys lines on descriptor 3. When
 * that closes, as it does however bake ends, it kills the container. It becomes runc, for the exit status.
 */
const SCRIPT = `
runc=$1 id=$2 network=$3
obey() {
  while read -r verb first second; do
    case $verb in
      mount) mount -n -c -t overlay -o "$second" overlay "$first" 2>mount.log; echo $? ;;
      share) mount -n -c --bind --make-shared roots roots 2>mount.log; echo $? ;;
      init) init=$first ;;
      run) return 0 ;;
    esac
  done <&3 >&3
  return 1
}
echo 0 >&3
[ "$network" != private ] || echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
obey || exit 1
(
  trap '' HUP INT TERM PIPE
  obey
  [ -z "$init" ] || ! kill -0 $$ || kill -KILL "$init"
  tries=0
  while kill -0 $$ && [ $((tries += 1)) -le 200 ]; do "$runc" --root state kill "$id" KILL; sleep 0.05; done
  [ ! -d "state/$id" ] || "$runc" --root state delete --force "$id"
) </dev/null >/dev/null 2>&1 &
exec "$runc" --root state --log runc.log --log-format json run --no-new-keyring --pid-file init.pid "$id" 3>&-
`;

/** The host's side of one container. */
export class Supervisor {
  readonly process: HostProcess;
  private readonly control: Duplex;
  private readonly replies: AsyncIterator<string>;
  private readonly gone: Promise<void>;
  private init: number | undefined;

  constructor(
    private readonly folder: string,
    id: string,
    { network, command }: SandboxSpec,
  ) {
    const namespaces = ['--mount', ...(network === 'private' ? ['--net'] : [])];
    const args = [...namespaces, 'sh', '-c', SCRIPT, 'bake-sandbox', findProgram('runc'), id, network];
    this.process = startProcess(findProgram('unshare'), args, {
      cwd: folder,
      terminal: command.terminal,
      control: true,
    });
    this.control = this.process.child.stdio[3] as Duplex;
    this.gone = new Promise((resolve) => this.control.on('error', () => undefined).once('close', resolve));
    this.replies = createInterface({ input: this.control })[Symbol.asyncIterator]();
  }

  /** The id of a process in the new namespaces, once they exist. */
  async unshared(): Promise<number> {
    const { child, stderr } = this.process;
    if ((await this.succeeded()) && child.pid) return child.pid;
    await this.process.exited;
    throw new MachineError(`cannot make a sandbox's namespaces: ${String(stderr.read() ?? 'unshare failed').trim()}`, {
      hint: 'In a container, bake needs --privileged. Or use --engine docker.',
    });
  }

  mount({ target, options }: OverlayMount): Promise<void> {
    return this.request(`mount ${target} ${options}`);
  }

  /** Lets what is later mounted under `roots` show in the container. */
  shareRoots(): Promise<void> {
    return this.request('share');
  }

  /** Resolves once the container's PID 1 has started. */
  async run(): Promise<void> {
    this.control.write('run\n');
    while (this.process.running() && !this.read('init.pid')) await sleep(2);
    this.init = Number(this.read('init.pid')) || undefined;
    if (!this.init) {
      const message = /"level":"error","msg":(".*"),"time"/.exec(this.read('runc.log'))?.[1] ?? '"runc was stopped"';
      throw new MachineError(`cannot start a container: ${JSON.parse(message) as string}`, {
        hint: 'Try `bake doctor`.',
      });
    }
    this.control.write(`init ${this.init}\n`);
  }

  signal(signal: NodeJS.Signals): void {
    try {
      if (this.init && this.process.running()) process.kill(this.init, signal);
    } catch (error) {
      if (!hasCode(error, 'ESRCH')) throw error;
    }
  }

  async stop(): Promise<void> {
    if (this.process.running()) {
      this.signal('SIGKILL');
      this.process.abandon();
      if (this.init) await this.process.exited;
    }
    this.control.end().resume();
    await Promise.allSettled([this.process.exited, this.gone]);
  }

  private async request(line: string): Promise<void> {
    this.control.write(`${line}\n`);
    if (await this.succeeded()) return;
    throw new MachineError(`cannot mount an overlay: ${this.read('mount.log').split('\n')[0] || 'the sandbox ended'}`, {
      hint: 'It needs Linux 5.11, and BAKE_HOME on a local filesystem that is no overlay. Or use --engine docker.',
    });
  }

  private async succeeded(): Promise<boolean> {
    const reply = await this.replies.next().catch(() => undefined);
    return reply?.value === '0';
  }

  private read(name: string): string {
    const file = join(this.folder, name);
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }
}
