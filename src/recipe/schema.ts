import * as z from 'zod/mini';
import { configSchema } from './config.ts';
import { absolutePath, checkFields, described, filled, flag, saltMapping, textMatching, timeout } from './fields.ts';

/** Of a recipe, formula, suite or environment. Such names become file names and arguments. */
export const NAME = /^\w[\w.-]{0,127}$/;
const NAME_RULE = 'must be a name of letters, digits, ".", "_" and "-"';
export const plainName = textMatching(NAME, NAME_RULE);
const nameKey = z.string().check(z.regex(NAME, NAME_RULE));

/** A list, or text with commas, as Salt takes it. */
const mods = z.union([
  z.array(textMatching(/^[^\s,-][^\s,]*$/, 'must be one SLS name, such as nginx.config')).check(z.minLength(1)),
  z.pipe(
    z.string().check(z.regex(/^[^\s,-][^\s,]*(, *[^\s,-][^\s,]*)*$/, 'must be SLS names, such as [nginx, app]')),
    z.transform((names: string) => names.split(/, */)),
  ),
]);

const stepOptions = {
  pillar: z.nullish(saltMapping),
  saltenv: z.optional(plainName),
  pillarenv: z.optional(plainName),
  exclude: z.optional(z.array(filled)),
  timeout: z.optional(timeout),
};

const BARE_STEPS = ['virtual_init', 'highstate'] as const;

const step = z.union(
  [
    // As text first, so that a mapping's error is told by the next branch.
    z.pipe(z.string().register(z.globalRegistry, { enum: BARE_STEPS }), z.enum(BARE_STEPS)),
    z
      .strictObject({
        sls_build: z.optional(z.union([mods, z.strictObject({ mods, ...stepOptions })])),
        highstate: z.nullish(z.strictObject(stepOptions)),
        virtual_init: z.nullish(z.strictObject(stepOptions)),
      })
      .check(z.refine((keys) => Object.keys(keys).length === 1, 'must have one key: start each step with "- "')),
  ],
  'must be virtual_init, highstate or {sls_build: [NAME]}',
);

const bootstrap = z.strictObject({
  bootstrap: z.literal('debian'),
  suite: z.optional(plainName),
  mirror: z.optional(textMatching(/^(https?|file):\/\/\S+$/, 'must be an http, https or file URL')),
});

const notAnOption = textMatching(/^[^\s-]/, 'must not be empty or start with "-"');

const formula = z
  .strictObject({
    git: z.optional(notAnOption),
    rev: z.optional(textMatching(/^[^\s:+^*-][^\s:*]*$/, 'must be a branch, a tag or a commit')),
    path: z.optional(filled),
    patches: z.optional(z.array(filled)),
  })
  .check(
    z.refine(({ git, path }) => (git === undefined) !== (path === undefined), 'must have either "git" or "path"'),
    z.refine(({ rev, path }) => rev === undefined || path === undefined, 'can have "rev" only with "git"'),
  );

const roots = z.union([z.array(filled), z.record(nameKey, z.array(filled))]);

const salt = z.strictObject({
  version: z.optional(z.literal(['3008', '3006', 3008, 3006], 'must be 3008 or 3006')),
  extensions: z.optional(
    z.array(textMatching(/^[A-Za-z\d][\w.,<>=!~*[\]+-]*$/, 'must be a package, such as saltext-mysql==1.0.0')),
  ),
});

const check = z.strictObject({ ...checkFields, start: z.optional(flag) });

export const recipeSchema = z.strictObject({
  from: described('A recipe, an image reference, or a Debian suite to bootstrap.', z.union([filled, bootstrap])),
  salt: described('The Salt that runs the build.', z.nullish(salt)),
  file_roots: described("Folders searched before the project's states/, or such lists by saltenv.", z.nullish(roots)),
  formulas: described('Formulas by name, from git or a folder.', z.nullish(z.record(nameKey, formula))),
  pillar_roots: described('Pillar trees with a top.sls, or such lists by pillarenv.', z.nullish(roots)),
  pillar_files: described('Files rendered by Salt and merged over the tree, in order.', z.nullish(z.array(filled))),
  pillar: described('Merged over the pillar files. It gets no Jinja.', z.nullish(saltMapping)),
  grains: described('Grains for every step. `id` sets the minion id.', z.nullish(saltMapping)),
  steps: described('Salt runs, in order. Each is cached on its own.', z.nullish(z.array(step))),
  init: described('Whether the entrypoint starts and supervises the enabled services.', z.optional(flag)),
  config: described("How a container runs. A key replaces the parent's, and [] clears it.", z.nullish(configSchema)),
  keep: described('Paths that may hold a secret or a generated key.', z.nullish(z.array(absolutePath))),
  tests: described('Commands that `bake test` runs in the image.', z.nullish(z.array(check))),
});

export type RecipeData = z.output<typeof recipeSchema>;
export type StepData = z.output<typeof step>;
