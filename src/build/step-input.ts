import { keyOf } from '../oci/digest.ts';
import type { Image } from '../oci/model.ts';
import type { Recipe, Step } from '../recipe/recipe.ts';
import { saltYamlFromText } from '../recipe/salt-yaml.ts';
import type { PillarHashes } from '../salt/protocol.ts';
import { runtimeKey } from '../salt/runtime.ts';
import { pillarFilesDigest, sourcesOf, stageSources, type Sources, type StagedSources } from '../salt/sources.ts';
import type { Draft } from './draft.ts';
import type { Outline } from './outline.ts';
import type { Session } from './session.ts';

/** One recipe's build, and what its steps share. */
export interface RecipeRun {
  readonly session: Session;
  readonly recipe: Recipe;
  readonly sources: Sources;
  /** Copied when the first step runs. */
  readonly staged: () => StagedSources;
  /** These three are for a named recipe, and never for its parents. */
  readonly overrides: readonly string[];
  readonly secrets: Readonly<Record<string, string>>;
  readonly noCache: boolean;
  /** Pillar that is plain data, once a step has rendered it, by the digest of its sources. */
  readonly renderedPillar: Map<string, PillarHashes>;
}

export interface StepInput extends RecipeRun {
  readonly step: Step;
  readonly index: number;
  readonly parent: Image;
  /** The parent's. */
  readonly outline: Outline;
  /** All that decides the step besides what it reads, each under the name that a miss is explained by. */
  readonly keyParts: Readonly<Record<string, string>>;
}

export async function startRecipe(session: Session, recipe: Recipe, named: boolean): Promise<RecipeRun> {
  const { pillar = [], secrets = {}, noCache = false } = named ? session.options : {};
  const sources = await sourcesOf(session, recipe);
  const pillarenvs = recipe.steps.map((step) => step.pillarenv ?? 'base');
  let staged: StagedSources | undefined;
  return {
    session,
    recipe,
    sources,
    staged: () => (staged ??= stageSources(session.store, sources, pillarenvs)),
    overrides: pillar.map((text) => saltYamlFromText(text, '--pillar')),
    secrets,
    noCache,
    renderedPillar: new Map(),
  };
}

export function titleOf({ kind, mods }: Step): string {
  return kind === 'sls_build' ? `${kind} ${mods.join(', ')}` : kind;
}

/** Raise it when the same inputs would give another layer or record. */
const FORMAT = 2;

export function stepInput(run: RecipeRun, index: number, { image: parent, outline }: Draft): StepInput {
  const { session, recipe } = run;
  const step = recipe.steps[index] as Step;
  const parts = {
    'the image before it': [outline.shape, parent.layers.length, parent.platform],
    "the parent's environment": parent.config.Env ?? [],
    'the step': [step.kind, step.mods, step.saltenv, step.pillarenv, step.exclude],
    'the Salt runtime': [FORMAT, runtimeKey(recipe.salt, parent.platform)],
    'a grain': [recipe.name, recipe.grains],
    'the list of saltenvs': Object.keys({ base: 0, ...recipe.fileRoots }).sort(),
    keep: recipe.keep,
    SOURCE_DATE_EPOCH: session.epoch,
  };
  const keyParts = Object.fromEntries(Object.entries(parts).map(([name, value]) => [name, keyOf(value)]));
  return { ...run, step, index, parent, outline, keyParts };
}

/** Inline pillar as YAML, lowest precedence first. */
export function inlinePillarOf({ recipe, step, overrides }: StepInput): string[] {
  return [recipe.pillar, step.pillar, ...overrides].filter((text) => text !== undefined);
}

/** The same digest means the same pillar, but for the values of secrets. */
export function pillarSourcesDigest(input: StepInput, sources: Sources): string {
  return keyOf([
    pillarFilesDigest(sources),
    inlinePillarOf(input),
    input.step.pillarenv,
    Object.keys(input.secrets).sort(),
  ]);
}
