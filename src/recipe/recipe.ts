import type { RunConfig } from '../oci/model.ts';

/**
 * A mapping as one line of YAML, with each plain scalar spelt as the user wrote it, so that Salt's
 * own loader decides what `yes`, `0644` or a date means.
 */
export type SaltYaml = string & { readonly forSalt: true };

export type SaltVersion = '3008' | '3006';

export type Base =
  | { readonly kind: 'recipe'; readonly recipe: Recipe }
  | { readonly kind: 'registry' | 'docker-daemon'; readonly reference: string }
  | { readonly kind: 'oci'; readonly folder: string; readonly tag: string | undefined }
  | { readonly kind: 'oci-archive'; readonly file: string }
  | { readonly kind: 'bootstrap'; readonly suite: string; readonly mirror: string | undefined };

export type Formula = {
  readonly name: string;
  /** Patch files, or folders of them, in order. */
  readonly patches: readonly string[];
} & ({ readonly path: string } | { readonly git: string; readonly rev: string | undefined });

export interface Step {
  /** `init` is the visible step that `init: true` adds last. It and `virtual_init` have their state in `mods`. */
  readonly kind: 'virtual_init' | 'sls_build' | 'highstate' | 'init';
  readonly mods: readonly string[];
  readonly pillar: SaltYaml | undefined;
  readonly saltenv: string | undefined;
  readonly pillarenv: string | undefined;
  readonly exclude: readonly string[];
  readonly timeoutSeconds: number;
}

/** A test of a running image or node. */
export interface Check {
  readonly name: string;
  /** A shell command, which must exit 0. */
  readonly run: string;
  /** Text that its output must hold. */
  readonly stdout?: string | undefined;
  /** Seconds for which it is tried again, while services come up. */
  readonly timeout?: number | undefined;
  /** False runs a recipe's test without the image's own command. */
  readonly start?: boolean | undefined;
}

/** A checked recipe, with absolute paths and its parents loaded. */
export interface Recipe {
  readonly name: string;
  readonly file: string;
  /** The project's states/, if it exists and this is not a shipped recipe. */
  readonly projectStates: string | undefined;
  readonly from: Base;
  readonly salt: { readonly version: SaltVersion; readonly extensions: readonly string[] };
  /** By saltenv. */
  readonly fileRoots: Readonly<Record<string, readonly string[]>>;
  readonly formulas: readonly Formula[];
  /** By pillarenv. */
  readonly pillarRoots: Readonly<Record<string, readonly string[]>>;
  readonly pillarFiles: readonly string[];
  readonly pillar: SaltYaml | undefined;
  readonly grains: SaltYaml | undefined;
  readonly steps: readonly Step[];
  readonly init: boolean;
  /** Only the keys that the recipe gives. An empty value clears the parent's. */
  readonly config: RunConfig;
  readonly keep: readonly string[];
  readonly tests: readonly Check[];
}
