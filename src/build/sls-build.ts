import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../errors.ts';
import type { PublishOptions } from '../publish/publish.ts';
import { recipeFromText } from '../recipe/load.ts';
import { nameImage } from '../store/images.ts';
import { withStore } from '../store/store.ts';
import { build } from './build-and-publish.ts';
import type { BuildOptions, BuiltImage } from './options.ts';

/** The arguments of Salt's `docker.sls_build`. */
export interface SlsBuildOptions extends BuildOptions, PublishOptions {
  readonly mods: readonly string[];
  /** As a recipe's `from`. Default: `base`. */
  readonly base?: string | undefined;
  readonly tag?: string | undefined;
  /** An environment other than `base` is the folder of that name in states/, or in pillar/. */
  readonly saltenv?: string | undefined;
  readonly pillarenv?: string | undefined;
  /** Apply the states, and neither name nor send the image. */
  readonly dryrun?: boolean | undefined;
}

/** Builds `repository` from SLS names, with no recipe. Pillar comes from the project's pillar/, if it has a top file. */
export async function slsBuild(repository: string, options: SlsBuildOptions): Promise<BuiltImage[]> {
  const { mods, base = 'base', tag = 'latest', saltenv = 'base', pillarenv, dryrun } = options;
  const project = resolve(options.project ?? '.');
  const folderOf = (tree: string, env: string): string => {
    const folder = env === 'base' ? join(project, tree) : join(project, tree, env);
    if (env === 'base' || existsSync(folder)) return folder;
    throw new UsageError(`there is no environment ${env}`, { hint: `Put its files in ${folder}.` });
  };
  const pillar = folderOf('pillar', pillarenv ?? 'base');
  const data = {
    // A path on the command line is relative to the current folder, not to a recipe.
    from: base.replace(/^(oci(?:-archive)?:)(.*)/s, (_, kind: string, path: string) => kind + resolve(path)),
    ...(saltenv !== 'base' && { file_roots: { [saltenv]: [folderOf('states', saltenv)] } }),
    ...(existsSync(join(pillar, 'top.sls')) && { pillar_roots: { [pillarenv ?? 'base']: [pillar] } }),
    steps: [{ sls_build: { mods, saltenv, pillarenv } }],
  };
  const name = repository.replace(/.*\//, '');
  const recipe = recipeFromText(project, name, JSON.stringify(data), options);
  const publishing = dryrun
    ? { outputs: [], tags: [], push: false, load: false, metadataFile: undefined }
    : { tags: [`${repository}:${tag}`, ...(options.tags ?? [])] };
  const built = await build([recipe], { ...options, ...publishing });
  if (dryrun) return [];
  await withStore(options, (store) => {
    for (const { image, manifest } of built) {
      const { platform, created, layers } = image;
      nameImage(store, {
        name: `${repository}:${tag}`,
        file: `sls-build ${repository}:${tag}`,
        platform,
        created,
        layers,
        manifest,
      });
    }
    return Promise.resolve();
  });
  return built;
}
