import { Argument, type Command } from 'commander';
import type { SchemaName } from '../json-schema.ts';

const EXAMPLES = `
Example:
  bake schema recipe > images/recipe.schema.json`;

export function register(program: Command): void {
  program
    .command('schema')
    .description('print a JSON Schema, for editors')
    .addArgument(new Argument('<kind>', 'the kind of file').choices(['recipe', 'scenario']))
    .addHelpText('after', EXAMPLES)
    .action(async (kind: SchemaName) => {
      console.log(JSON.stringify((await import('../json-schema.ts')).jsonSchema(kind), null, 2));
    });
}
