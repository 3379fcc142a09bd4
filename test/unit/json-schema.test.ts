import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packageRoot } from '../../src/package.ts';
import { jsonSchema } from '../../src/json-schema.ts';
import { python } from '../support/python.ts';

const VALIDATE = `
from jsonschema import Draft7Validator
Draft7Validator.check_schema(data["schema"])
result = [Draft7Validator(data["schema"]).is_valid(document) for document in data["documents"]]`;

test.each([
  ['recipe', 'images', [{}, { from: 'a', step: [] }, { from: 'a', steps: ['other'] }, { from: 'a', keep: 1 }]],
  ['scenario', 'scenarios', [{ unknown: 1 }, []]],
] as const)('the %s schema takes every shipped file, and no wrong one', async (name, folder, wrong) => {
  const shipped = readdirSync(join(packageRoot, folder))
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => parse(readFileSync(join(packageRoot, folder, file), 'utf8'), { merge: true }));
  expect(shipped).not.toEqual([]);
  const verdicts = await python(VALIDATE, { schema: jsonSchema(name), documents: [...shipped, ...wrong] });
  expect(verdicts).toEqual([...shipped.map(() => true), ...wrong.map(() => false)]);
});
