import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Blobs } from '../oci/blobs.ts';
import { ownDocument, type OwnManifest } from '../oci/content.ts';
import { formatPlatform } from '../oci/manifest.ts';
import { formatReference } from '../oci/reference.ts';
import { stage, writing, type Staged } from '../oci/staging.ts';
import { referencesOf, type PublishOptions } from './options.ts';
import type { Release } from './release.ts';

const FORMAT = 1;

interface Described {
  readonly name: string;
  readonly digest: string;
  readonly tags: readonly string[];
  readonly pushed: boolean;
  readonly platforms: readonly { readonly config: string }[];
}

async function describe(blobs: Blobs, { name, root, images }: Release, options: PublishOptions): Promise<Described> {
  const platforms = await Promise.all(
    images.map(async ({ manifest, image, steps }) => ({
      platform: formatPlatform(image.platform),
      digest: manifest.digest,
      config: (await ownDocument<OwnManifest>(blobs, manifest)).config.digest,
      size: image.layers.reduce((sum, { size }) => sum + size, 0),
      steps: steps.map(({ title, cached }) => ({ title, cached })),
    })),
  );
  const tags = referencesOf(options, name).map(formatReference);
  return { name, digest: root.digest, tags, pushed: options.push ?? false, platforms };
}

/** For a single recipe, the file also has the keys that `docker buildx` writes, which pipelines already read. */
export async function stageMetadata(
  blobs: Blobs,
  file: string,
  releases: readonly Release[],
  options: PublishOptions,
): Promise<Staged> {
  const images = await Promise.all(releases.map((release) => describe(blobs, release, options)));
  const only = images.length === 1 ? images[0] : undefined;
  const buildxKeys = only && {
    'containerimage.digest': only.digest,
    'containerimage.descriptor': releases[0]!.root,
    'containerimage.config.digest': only.platforms.length === 1 ? only.platforms[0]!.config : undefined,
    'image.name': only.tags.join(',') || undefined,
  };
  const text = `${JSON.stringify({ format: FORMAT, ...buildxKeys, images }, undefined, 2)}\n`;
  return writing(file, () => stage(resolve(file), (staged) => writeFile(staged, text)));
}
