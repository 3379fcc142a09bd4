export type { BuildOptions, BuiltImage, BuiltStep, CommonOptions } from './build/options.ts';
export { BakeError, FailedError, MachineError, UsageError } from './errors.ts';
export type { Descriptor, Image, Layer, Platform, RunConfig } from './oci/model.ts';
export type { Event, StateResult } from './progress/events.ts';
export type { PublishOptions } from './publish/publish.ts';
export type { Recipe } from './recipe/recipe.ts';
export { images, type NamedImage } from './store/images.ts';
export * from './rootless/exports.ts';
export type { RunOptions } from './run/run.ts';
