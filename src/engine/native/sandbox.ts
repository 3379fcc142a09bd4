import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { MachineError } from '../../errors.ts';
import { squash } from '../../oci/changes.ts';
import { toBytePath, type Change } from '../../oci/entry.ts';
import type { Layer } from '../../oci/model.ts';
import { guestRoot } from '../../package.ts';
import type { Checkpoints, Command, Process, Sandbox, SandboxSpec } from '../engine.ts';
import { findProgram } from '../programs.ts';
import type { Storage } from './layers.ts';
import { ROOTS, mountPointKind, outermost, runtimeMounts } from './mounts.ts';
import { connectNetwork } from './network.ts';
import { Overlays } from './overlay.ts';
import { startProcess, type HostProcess } from './process.ts';
import { processConfig, runtimeConfig } from './runtime-config.ts';
import { scan } from './scan.ts';
import { findSealed, seal, type Lower } from './sealed.ts';
import { Stack } from './stack.ts';
import { Supervisor } from './supervisor.ts';
import { identityOf, type Identity } from './user.ts';

const ACCOUNT_FILE_LIMIT = 16 << 20;

/** A runc container on an overlay. All that it has on the host is in one temporary folder of the store. */
export class NativeSandbox implements Sandbox {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exited: Promise<number>;
  readonly checkpoints: Checkpoints = {
    pending: async () => this.withoutMounts(await scan(this.overlays.upper, this.storage.xattrs)),
    settle: async () => this.moveOnto(await this.upperAsLower()),
    seal: async () => {
      const sealed = await seal(this.storage, this.overlays.upper);
      await this.moveOnto([sealed]);
      return sealed.id;
    },
    restore: async (id) => {
      const sealed = await findSealed(this.storage, id);
      if (sealed) await this.moveOnto([...(await this.upperAsLower()), sealed]);
      return sealed !== undefined;
    },
    latest: () => this.added.at(-1)?.changes() ?? [],
  };

  private readonly id = `bake-${randomUUID()}`;
  private readonly folder: string;
  private readonly overlays: Overlays;
  private readonly supervisor: Supervisor;
  private readonly execs = new Set<HostProcess>();
  /** What lies between the image and the upper directory, lowest first. */
  private added: Lower[] = [];
  private mountPoints: string[] = [];
  private disconnect: (() => Promise<void>) | undefined;
  private closing: Promise<void> | undefined;
  private readonly abort = (): void => this.supervisor.signal('SIGKILL');

  /** `image` is the folders of its layers, lowest first. */
  constructor(
    private readonly storage: Storage,
    private readonly spec: SandboxSpec,
    private readonly image: readonly string[],
    private readonly signal: AbortSignal,
  ) {
    this.folder = storage.store.temporaryFolder();
    this.overlays = new Overlays(this.folder);
    this.supervisor = new Supervisor(this.folder, this.id, spec);
    ({ stdin: this.stdin, stdout: this.stdout, stderr: this.stderr, exited: this.exited } = this.supervisor.process);
    if (spec.input) this.stdin.write(spec.input);
  }

  /** The sandbox must be closed even if this fails. */
  async start(filesOf: (layer: Layer) => string): Promise<void> {
    const { spec, folder, supervisor } = this;
    const mounts = runtimeMounts(spec, { folder, store: this.storage.store, filesOf });
    for (const mount of outermost(mounts)) this.overlays.addMountPoint(mount.destination, mountPointKind(mount));
    this.mountPoints = [...new Set(outermost(mounts).map(({ destination }) => destination))];
    const overlay = this.overlays.next(this.image);
    writeFileSync(
      join(folder, 'config.json'),
      JSON.stringify(runtimeConfig(spec, this.identity(spec.command), mounts)),
    );

    const pid = await supervisor.unshared();
    const steps = await Promise.allSettled([
      supervisor.mount(overlay).then(() => (spec.python ? supervisor.shareRoots() : undefined)),
      spec.network === 'private' && connectNetwork(pid, folder, spec).then((end) => (this.disconnect = end)),
    ]);
    for (const step of steps) if (step.status === 'rejected') throw step.reason;
    this.signal.throwIfAborted();
    await supervisor.run();
    this.signal.throwIfAborted();
    this.signal.addEventListener('abort', this.abort);
  }

  exec(command: Command): Promise<Process> {
    return new Promise((resolve) => resolve(this.execWith(command, [])));
  }

  kill(signal: NodeJS.Signals): Promise<void> {
    return new Promise((resolve) => resolve(this.supervisor.signal(signal)));
  }

  async changes(): Promise<Change[]> {
    const image = new Stack(this.image, this.storage.xattrs);
    const sets = [...this.added.map(({ changes }) => changes()), await scan(this.overlays.upper, this.storage.xattrs)];
    return this.withoutMounts(squash(sets, (folder) => image.names(folder)));
  }

  close(): Promise<void> {
    this.closing ??= (async () => {
      this.signal.removeEventListener('abort', this.abort);
      for (const exec of this.execs) exec.abandon();
      await Promise.all([this.supervisor.stop(), this.disconnect?.()]);
      await Promise.allSettled([...this.execs].map(({ exited }) => exited));
      this.storage.discard(this.folder);
    })();
    return this.closing;
  }

  private execWith(command: Command, capabilities: readonly string[]): Process {
    if (!this.supervisor.process.running()) throw new MachineError('the container has stopped');
    const file = `exec-${randomUUID()}.json`;
    writeFileSync(
      join(this.folder, file),
      JSON.stringify(processConfig(command, this.identity(command), capabilities)),
    );
    const args = ['--root', 'state', 'exec', '--process', file, this.id];
    const exec = startProcess(findProgram('runc'), args, { cwd: this.folder, terminal: command.terminal });
    this.execs.add(exec);
    exec.child.once('exit', () => this.execs.delete(exec));
    return exec;
  }

  private async upperAsLower(): Promise<Lower[]> {
    const files = this.overlays.upper;
    const changes = await scan(files, this.storage.xattrs);
    return changes.length > 0 ? [{ files, changes: () => changes }] : [];
  }

  /** Puts more lower layers on top, under a new, empty upper directory. */
  private async moveOnto(lowers: readonly Lower[]): Promise<void> {
    const { python } = this.spec;
    if (!python) throw new MachineError('a sandbox with no Python has no checkpoints');
    if (lowers.length === 0) return;
    this.added = [...this.added.filter(({ files }) => !lowers.some((lower) => lower.files === files)), ...lowers];
    const overlay = this.overlays.next(this.lowers());
    await this.supervisor.mount(overlay);
    const script = readFileSync(join(guestRoot, 'switch_root.py'), 'utf8');
    const root = posix.join(ROOTS, posix.basename(overlay.target));
    const args = [python, '-I', '-S', '-B', '-c', script, root, ...this.mountPoints];
    const { stdin, stderr, exited } = this.execWith({ args, env: {} }, ['CAP_SYS_ADMIN']);
    stdin.end();
    const [complaint, status] = await Promise.all([text(stderr), exited]);
    this.signal.throwIfAborted();
    if (status !== 0) throw new MachineError(`cannot move the container to a snapshot: ${complaint.trim()}`);
  }

  private lowers(): string[] {
    return [...this.image, ...this.added.map(({ files }) => files)];
  }

  private identity({ user }: Command): Identity {
    const files = new Stack([...this.lowers(), this.overlays.upper], this.storage.xattrs);
    return identityOf(user, (path) => files.readText(path, ACCOUNT_FILE_LIMIT));
  }

  /** runc makes a mount point itself where the image hides the one that was prepared. */
  private withoutMounts(changes: Change[]): Change[] {
    const points = new Set(this.mountPoints.map((point) => toBytePath(point.slice(1))));
    return changes.filter(({ path }) => !points.has(path));
  }
}
