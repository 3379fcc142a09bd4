// Images are judged with umoci, skopeo and GNU tar, never with bake's own readers.
import { join } from 'node:path';
import { execa } from 'execa';
import { bakeOk, folderWith } from './bake.ts';

/** Builds a recipe into a new OCI layout, tagged `latest`. */
export async function buildLayout(project: string, name: string, args: string[] = [], env = {}) {
  const layout = join(folderWith(), 'layout');
  const { stderr } = await bakeOk(project, ['build', name, '-o', `oci:${layout}:latest`, ...args], env);
  return { layout, log: stderr };
}

/** The image's files, as a folder. */
export async function unpack(layout: string) {
  const root = join(folderWith(), 'root');
  await execa('umoci', ['raw', 'unpack', '--image', `${layout}:latest`, root]);
  return root;
}

export async function configOf(layout: string) {
  return JSON.parse((await execa('skopeo', ['inspect', '--config', '--raw', `oci:${layout}:latest`])).stdout);
}

export async function layerFiles(layout: string): Promise<string[]> {
  const manifest = JSON.parse((await execa('skopeo', ['inspect', '--raw', `oci:${layout}:latest`])).stdout);
  return manifest.layers.map((layer) => join(layout, 'blobs', ...layer.digest.split(':')));
}

/** Every path in every layer, shadowed ones included. */
export async function layerPaths(layout: string) {
  const listings = await Promise.all((await layerFiles(layout)).map((file) => execa('tar', ['-tf', file])));
  return listings.flatMap(({ stdout }) => stdout.split('\n'));
}

/** Whether any blob, compressed or not, holds the text. */
export async function anyBlobHolds(layout: string, text: string) {
  const script =
    'cat "$1"/blobs/sha256/* >/dev/null || exit 2; for f in "$1"/blobs/sha256/*; do gzip -cdf "$f"; done | grep -aqF -- "$2"';
  const { exitCode, stderr } = await execa('sh', ['-c', script, 'sh', layout, text], { reject: false });
  if (exitCode !== 0 && exitCode !== 1) throw new Error(stderr);
  return exitCode === 0;
}
