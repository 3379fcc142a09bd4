// The lines of JSON between the host and src/guest/bake_guest.
import type { StateResult } from '../progress/events.ts';

export interface Job {
  readonly id: string;
  /** Null for a highstate. */
  readonly mods: readonly string[] | null;
  readonly saltenv: string | null;
  readonly pillarenv: string | null;
  readonly exclude: readonly string[];
  readonly fileRoots: Readonly<Record<string, readonly string[]>>;
  readonly pillarRoots: Readonly<Record<string, readonly string[]>>;
  readonly pillarFiles: readonly string[];
  readonly pillar: readonly string[];
  readonly secrets: Readonly<Record<string, string>>;
  readonly grains: string | null;
  readonly keep: readonly string[];
  /** The image's files whose reads are to be reported. */
  readonly watch: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly lent: readonly string[];
  readonly certificates: string;
  readonly online: boolean;
}

export type FileRead = readonly ['file' | 'listing', env: string, path: string] | readonly ['all-files'];
/** Of one of the image's files, by its absolute path in bytes. */
export type ImageRead = readonly ['opened' | 'sized', path: string];
export type Read = FileRead | ImageRead | readonly ['pillar', ...keys: string[]] | readonly ['pillar-sources'];

export interface PillarHashes {
  readonly hash: string;
  readonly children?: Readonly<Record<string, PillarHashes>>;
}

export interface FailedState {
  readonly id: string;
  readonly sls: string;
  readonly function: string;
  readonly comment: string;
  readonly retcode?: string;
  readonly stdout?: string;
  readonly stderr?: string;
}

/** A command's stdout and stderr, in base64. */
export type CommandOutput = readonly (string | null)[];

export interface RenderedPillar {
  readonly type: 'pillar';
  readonly hashes: PillarHashes;
  /** What rendering it read. */
  readonly reads: readonly Read[];
}

export interface PackageCommand {
  readonly type: 'command';
  readonly title: string;
  readonly inputs: unknown;
  /** It refreshes an index, or asks for the latest of something. */
  readonly expires: boolean;
  /** A hash of all that it depends on in the image, where the guest knows that. */
  readonly basis: string | null;
}

export type CommandAnswer =
  | { readonly output: CommandOutput }
  | { readonly record: false }
  | { readonly record: true; readonly watch: readonly string[] };

export interface CommandDone {
  readonly type: 'command-done';
  readonly output: CommandOutput;
  readonly reads: readonly ImageRead[];
}

export interface StepDone {
  readonly type: 'done';
  readonly reads: readonly Read[];
  /** Absolute paths that states manage. */
  readonly managed: readonly string[];
  /** Absolute paths that the layer leaves out, with all below them. */
  readonly omit: readonly string[];
  /** What the image must make at its first start. */
  readonly firstStart: readonly string[];
  readonly keyMaterial: readonly string[];
  readonly asksForLatest: boolean;
  readonly usesPackages: boolean;
}

export interface StepFailed {
  readonly type: 'failed';
  readonly errors: readonly unknown[];
  readonly states: readonly FailedState[];
}

/** The guest waits for an answer after `pillar`, `command`, `command-done` and `failed`. */
export type GuestMessage =
  | RenderedPillar
  | PackageCommand
  | StepDone
  | StepFailed
  | CommandDone
  | { readonly type: 'passwords'; readonly values: readonly string[] }
  | { readonly type: 'note'; readonly text: string }
  | ({ readonly type: 'state-start' } & Pick<StateResult, 'id' | 'sls' | 'function'>)
  | ({ readonly type: 'state-end' } & StateResult);
