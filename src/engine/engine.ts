import type { Readable, Writable } from 'node:stream';
import type { Change } from '../oci/entry.ts';
import type { Layer, Platform } from '../oci/model.ts';

export type EngineName = 'native' | 'docker';
export type NetworkMode = 'private' | 'host' | 'none';

/** Runs commands on an image's files. Every engine passes test/system/engine/contract.ts. */
export interface Engine {
  readonly name: EngineName;
  /** Aborting kills the sandbox, which must still be closed. */
  start(spec: SandboxSpec, signal: AbortSignal): Promise<Sandbox>;
  /** Gets a layer ready for a later `start` from the changes that it holds, while it is still being written. */
  prepare?(changes: readonly Change[], layer: Promise<Layer>, signal: AbortSignal): Promise<void>;
  /** Waits until what the engine stored is durable, and releases what it holds. */
  close(): Promise<void>;
}

/** Something outside the image, seen at `target`. Mounts and their mount points are never changes. */
export type Mount = { readonly target: string } & (
  | { readonly kind: 'layer'; readonly layer: Layer } // read-only
  | { readonly kind: 'folder'; readonly source: string } // a host folder as it is at the start; read-only
  | { readonly kind: 'cache'; readonly name: string } // writable; shared by sandboxes, and kept
  | { readonly kind: 'scratch' } // writable, on disk, mode 0755; gone with the sandbox
  | { readonly kind: 'volume'; readonly source: string; readonly readOnly: boolean } // `docker run -v`
);

export interface PublishedPort {
  readonly hostAddress: string;
  readonly hostPort: number;
  readonly port: number;
  readonly protocol: 'tcp' | 'udp';
}

export interface Command {
  readonly args: readonly string[];
  /** The whole environment, but for HOME, which defaults to the user's. */
  readonly env: Readonly<Record<string, string>>;
  /** As in an image's config: a name or id, with an optional `:group`. Default: root. */
  readonly user?: string | undefined;
  readonly workdir?: string | undefined;
  /** Gives the command bake's own terminal. Its `Process` streams then carry nothing. */
  readonly terminal?: boolean | undefined;
}

export interface SandboxSpec {
  /** Lowest first; may be empty. Their blobs are in the store. */
  readonly layers: readonly Layer[];
  readonly platform: Platform;
  /** Runs under a PID 1 that reaps. When it exits, every other process is killed. */
  readonly command: Command;
  /** The start of the command's stdin. It may get this before `start` resolves. */
  readonly input?: string;
  readonly hostname: string;
  readonly network: NetworkMode;
  /** Lets a private network reach the host's loopback, at `HOST_LOOPBACK`: for a proxy that listens there. */
  readonly hostLoopback?: boolean;
  /**
   * `mounted`: the engine supplies /etc/hosts and /etc/resolv.conf, as `docker run` does.
   * `image`: both are ordinary files of the image, and the engine's resolver settings are at `ENGINE_RESOLV_CONF`.
   */
  readonly resolver: 'mounted' | 'image';
  readonly mounts?: readonly Mount[];
  readonly ports?: readonly PublishedPort[];
  /** A Python 3 among the mounts, for the engine's own work inside the sandbox. `checkpoints` needs it. */
  readonly python?: string;
  /** Absolute paths, in bytes, that the engine does not look up in the sandbox before the command has. */
  readonly watched?: readonly string[];
  /** Sandboxes of one family may see each other's snapshots, which lets an engine keep them close at hand. */
  readonly family?: string;
}

export const ENGINE_RESOLV_CONF = '/.bake/resolv.conf';
export const HOST_LOOPBACK = '10.0.2.2';

export interface Process {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** The exit status; 128 plus the number for a signal. */
  readonly exited: Promise<number>;
}

export interface Sandbox extends Process {
  exec(command: Command): Promise<Process>;
  /** Signals the main command. */
  kill(signal: NodeJS.Signals): Promise<void>;
  /**
   * All that differs from the image, once the main command has exited: sorted by path, with every
   * parent directory, and with a whiteout only for what the image holds. Contents last until `close`.
   */
  changes(): Promise<Change[]>;
  readonly checkpoints: Checkpoints;
  /** Kills what still runs, and leaves no process, mount or file behind by the time that the engine has closed. */
  close(): Promise<void>;
}

/** Snapshots of a running sandbox's files. The main command must be idle, and alone, during each call. */
export interface Checkpoints {
  /** The changes since the last `settle`, `seal` or `restore`, sorted by path. */
  pending(): Promise<Change[]>;
  /** Keeps the pending changes out of the next snapshot. They stay in place, and nothing is stored. */
  settle(): Promise<void>;
  /** Keeps the pending changes in the store, as a snapshot with a new id. */
  seal(): Promise<string>;
  /** Settles, and lays a snapshot over the files. False, with nothing changed, if it is gone or damaged. */
  restore(snapshot: string): Promise<boolean>;
  /** What the last snapshot to be sealed or restored holds. Its contents can be read while the command goes on. */
  latest(): readonly Change[];
}
