import { DEFAULT_PATH, type Image, type Layer, type Platform } from '../oci/model.ts';
import type { Recipe } from '../recipe/recipe.ts';
import { configOf } from './image-config.ts';
import type { MadeLayer } from './made-layer.ts';
import { outlineOfLayers, stacked, type Outline } from './outline.ts';
import type { Session } from './session.ts';
import type { StepRecord } from './step-record.ts';

/** An image that steps are still being added to. */
export interface Draft {
  readonly image: Image;
  readonly outline: Outline;
}

export function draftOn(image: Image): Draft {
  return { image, outline: outlineOfLayers(image) };
}

export function bootstrappedImage(session: Session, suite: string, platform: Platform, made: MadeLayer): Image {
  const empty = { platform, config: { Env: [`PATH=${DEFAULT_PATH}`] }, layers: [], history: [] };
  return withLayers(session, empty, `bootstrap debian ${suite}`, [made.layer], made.madeAt);
}

export function afterStep(session: Session, { image, outline }: Draft, title: string, record: StepRecord): Draft {
  return {
    image: withLayers(session, image, title, record.layers, record.madeAt),
    // A step that changed nothing is no reason for a later one to run.
    outline: record.layers.length > 0 ? stacked(outline, record.outline ?? outlineOfLayers(record)) : outline,
  };
}

/** `firstStart` is the last step's, if the recipe has steps. */
export function configured(
  { image, outline }: Draft,
  recipe: Recipe,
  firstStart: readonly string[] | undefined,
): Draft {
  return { image: { ...image, config: configOf(recipe, image.config, firstStart) }, outline };
}

function withLayers({ epoch }: Session, image: Image, title: string, layers: readonly Layer[], madeAt: number): Image {
  const created = new Date(epoch === undefined ? madeAt : epoch * 1000).toISOString();
  const history = layers.map(() => ({ created, created_by: `bake: ${title}` }));
  return { ...image, created, layers: [...image.layers, ...layers], history: [...image.history, ...history] };
}
