// Pieces of schema that recipes and scenarios share.
import * as z from 'zod/mini';

/** Text as written: `8080` and `true` need no quotes. */
export const text = z
  .pipe(
    z.union([z.string(), z.number(), z.boolean()], { error: ({ input }) => missingOr(input, 'must be text') }),
    z.transform(String),
  )
  .check(z.refine((value) => !value.includes('\0'), 'must not hold a NUL character'));

export function textMatching(pattern: RegExp, message: string): typeof text {
  return text.check(z.refine((value) => pattern.test(value), message));
}

export const filled = textMatching(/\S/, 'must not be empty');

export const absolutePath = textMatching(/^\//, 'must be an absolute path');

export const flag = z.pipe(
  z.union([z.boolean(), z.string().check(z.regex(/^(True|TRUE|False|FALSE)$/, 'must be true or false'))], {
    error: ({ input }) => missingOr(input, 'must be true or false'),
  }),
  z.transform((value) => String(value).toLowerCase() === 'true'),
);

const UNIT_SECONDS: Readonly<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };

/** Node's timers overflow at 24.8 days. */
const MAX_SECONDS = 24 * 86_400;

/** `90`, `30m` or `1h30m`, as seconds. */
export const anyDuration = z.pipe(
  textMatching(/^(\d+(\.\d+)?|(\d+(\.\d+)?(ms|s|m|h|d))+)$/, 'must be a duration, such as 90s, 30m or 1h30m'),
  z.transform((written: string) =>
    [...written.matchAll(/([\d.]+)([a-z]*)/g)].reduce(
      (seconds, [, amount, unit = '']) => seconds + Number(amount) * (UNIT_SECONDS[unit] ?? 1),
      0,
    ),
  ),
);

export const duration = anyDuration.check(z.refine((seconds) => seconds <= MAX_SECONDS, 'must be at most 24d'));

export const timeout = duration.check(z.refine((seconds) => seconds > 0, 'must be more than 0'));

/** Checked only for its shape: `saltYaml` takes its content from the file's nodes. */
export const saltMapping = z.record(z.string(), z.unknown());

/** The keys of a test. */
export const checkFields = { name: filled, run: filled, stdout: z.optional(text), timeout: z.optional(timeout) };

export function described<Schema extends z.ZodMiniType>(description: string, schema: Schema): Schema {
  z.globalRegistry.add(schema, { description });
  return schema;
}

function missingOr(input: unknown, message: string): string {
  return input === undefined ? 'is missing' : message;
}
