import * as z from 'zod/mini';
import { scenarioSchema } from './deploy/scenario/schema.ts';
import { recipeSchema } from './recipe/schema.ts';

const SCHEMAS = { recipe: recipeSchema, scenario: scenarioSchema };

export type SchemaName = keyof typeof SCHEMAS;

/** For editors. It checks keys and types; bake's own check also judges values and paths. */
export function jsonSchema(name: SchemaName): object {
  return { title: `bake ${name}`, ...z.toJSONSchema(SCHEMAS[name], { io: 'input', target: 'draft-7' }) };
}
