import type { EngineName, NetworkMode } from '../engine/engine.ts';
import type { Descriptor, Image, Layer, Platform } from '../oci/model.ts';
import type { Report, StateResult } from '../progress/events.ts';
import type { Recipe } from '../recipe/recipe.ts';

/** What every library call takes. */
export interface CommonOptions {
  /** The project's folder. Default: the current one. */
  readonly project?: string | undefined;
  /** The store. Default: `$BAKE_HOME`, or bake in the user's cache folder. */
  readonly home?: string | undefined;
  readonly onEvent?: Report | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What decides an image's content, and how its steps run. Overrides apply to the named recipes, not their parents. */
export interface BuildOptions extends CommonOptions {
  /** Mappings, as JSON or YAML text, merged over the recipe's pillar in order. */
  readonly pillar?: readonly string[] | undefined;
  /** `KEY.PATH=VALUE` overrides of the recipe. */
  readonly set?: readonly string[] | undefined;
  /** Values by pillar path, such as `app:password`, that must reach no layer, log or record. */
  readonly secrets?: Readonly<Record<string, string>> | undefined;
  /** Run the named recipes' steps and commands again. */
  readonly noCache?: boolean | undefined;
  /** Fetch the base, package indexes and formulas again. */
  readonly refresh?: boolean | undefined;
  readonly engine?: EngineName | undefined;
  readonly network?: NetworkMode | undefined;
  readonly platforms?: readonly Platform[] | undefined;
  /** With `shell`, a failed step opens a shell on bake's terminal before the build ends. */
  readonly onFailure?: 'exit' | 'shell' | undefined;
}

export interface BuiltStep {
  /** Such as `sls_build nginx, app`. */
  readonly title: string;
  readonly cached: boolean;
  readonly layers: readonly Layer[];
  /** From the run that made the layers. */
  readonly states: readonly StateResult[];
  /** The key of its record in the store. */
  readonly record: string;
}

/** One recipe, built for one platform. */
export interface BuiltImage {
  readonly recipe: Recipe;
  readonly image: Image;
  /** In the store, like every blob that it names. */
  readonly manifest: Descriptor;
  /** Its parents' steps, then its own. */
  readonly steps: readonly BuiltStep[];
}
