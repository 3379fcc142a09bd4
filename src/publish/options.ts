import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../errors.ts';
import type { Platform } from '../oci/model.ts';
import { formatReference, isTag, parseReference, type Reference } from '../oci/reference.ts';
import { checkLayoutTarget } from '../oci/write-layout.ts';

/** Where built images go. Paths are relative to the current folder. */
export interface PublishOptions {
  /** `oci:DIR[:TAG]`, `oci-archive:FILE` or `docker-archive:FILE`. */
  readonly outputs?: readonly string[] | undefined;
  /** Image references. `{name}` in one, or in an output, stands for the recipe's name. */
  readonly tags?: readonly string[] | undefined;
  readonly push?: boolean | undefined;
  /** Load into Docker or Podman. */
  readonly load?: boolean | undefined;
  readonly metadataFile?: string | undefined;
  /** Attach an SBOM and provenance. Default: in a registry, but not in OCI output. */
  readonly attest?: boolean | undefined;
}

const OUTPUT_KINDS = ['oci', 'oci-archive', 'docker-archive'] as const;
const NAME = '{name}';

export interface Output {
  readonly kind: (typeof OUTPUT_KINDS)[number];
  readonly path: string;
  readonly tag: string | undefined;
}

function parseOutput(text: string): Output {
  const [, prefix, rest = ''] = /^([^:]*):(.*)$/s.exec(text) ?? [];
  const kind = OUTPUT_KINDS.find((known) => known === prefix);
  const [, path, tag] = (kind === 'oci' && /^(.*):([^:/]*)$/s.exec(rest)) || [rest, rest];
  if (!kind || !path || (tag !== undefined && !isTag(tag))) {
    throw new UsageError(`${JSON.stringify(text)} is not an output`, {
      hint: 'Write -o oci:DIR, oci:DIR:TAG, oci-archive:FILE or docker-archive:FILE.',
    });
  }
  return { kind, path: resolve(path), tag };
}

export function outputsOf({ outputs = [] }: PublishOptions, name: string): Output[] {
  return [...new Set(outputs)].map((text) => parseOutput(text.replaceAll(NAME, name)));
}

/** The references given with -t. */
export function referencesOf({ tags = [] }: PublishOptions, name: string): Reference[] {
  const references = tags.map((text) => {
    const reference = parseReference(text.replaceAll(NAME, name.toLowerCase()));
    if (reference.digest) throw new UsageError(`-t ${text} has a digest`, { hint: 'Name the image by a tag alone.' });
    return reference;
  });
  return [...new Map(references.map((reference) => [formatReference(reference), reference])).values()];
}

/** Docker cannot find an image that has no name, so it gets the recipe's. */
export function dockerReferencesOf(options: PublishOptions, name: string): Reference[] {
  return referencesOf({ tags: options.tags?.length ? options.tags : [NAME] }, name);
}

/** A rename would replace a device or a pipe, so only a regular file may be in the way. */
function checkFileTarget(path: string): void {
  let usable: boolean;
  try {
    usable = statSync(path, { throwIfNoEntry: false })?.isFile() ?? true;
  } catch {
    usable = false;
  }
  if (!usable) throw new UsageError(`${path} cannot be written as a file`, { hint: 'Name a regular file.' });
}

/** Refuses what could not be published, before anything is built. */
export function checkPublishOptions(
  options: PublishOptions & { readonly platforms?: readonly Platform[] | undefined },
  names: readonly string[],
): void {
  if (options.push && !options.tags?.length) {
    throw new UsageError('--push needs a name for the image', { hint: 'Add -t REGISTRY/REPOSITORY:TAG.' });
  }
  const taggedOutputs = options.outputs?.filter((text) => parseOutput(text.replaceAll(NAME, 'name')).tag) ?? [];
  const shared = [...(options.tags ?? []), ...taggedOutputs].find((text) => !text.includes(NAME));
  if (shared !== undefined && new Set(names).size > 1) {
    throw new UsageError(`${shared} would name ${names.length} images: ${names.join(', ')}`, {
      hint: `Build one recipe, or put ${NAME} in it, which stands for each recipe's name.`,
    });
  }
  const uses = new Map<string, string>();
  const claim = (path: string, use: string): void => {
    if ((uses.get(path) ?? use) !== use)
      throw new UsageError(`${path} is named for two outputs`, { hint: 'Rename one.' });
    uses.set(path, use);
    (use === 'oci' ? checkLayoutTarget : checkFileTarget)(path);
  };
  if (options.metadataFile !== undefined) claim(resolve(options.metadataFile), 'metadata');
  for (const name of names) {
    const outputs = outputsOf(options, name);
    for (const { kind, path } of outputs) claim(path, kind);
    const forDocker = options.load || outputs.some(({ kind }) => kind === 'docker-archive');
    (forDocker ? dockerReferencesOf : referencesOf)(options, name);
    if (forDocker && (options.platforms?.length ?? 1) > 1) {
      throw new UsageError('--load and docker-archive take one platform', {
        hint: 'Use --push, oci: or oci-archive: for several.',
      });
    }
  }
}
