import type { BuiltImage } from '../build/options.ts';
import type { Inputs } from '../lock/inputs.ts';
import { hexOf } from '../oci/digest.ts';
import { formatPlatform } from '../oci/manifest.ts';
import { version } from '../package.ts';
import { ciSource } from './labels.ts';

export const SLSA_PROVENANCE = 'https://slsa.dev/provenance/v1';

/** A git URL may carry a token, and a local path means nothing elsewhere. */
function publicUrl(git: string): string | undefined {
  const url = git.replace(/^[^/@:]+@([^/:]+):/, 'ssh://$1/');
  if (!URL.canParse(url)) return undefined;
  const { protocol, host, pathname } = new URL(url);
  return host ? `git+${protocol}//${host}${pathname}` : undefined;
}

/** An in-toto statement of how an image was made. It has names and digests alone, and so no pillar. */
export function provenance({ recipe, image, manifest, steps }: BuiltImage, { base, formulas }: Inputs): object {
  const ci = ciSource();
  return {
    _type: 'https://in-toto.io/Statement/v1',
    subject: [{ name: recipe.name, digest: { sha256: hexOf(manifest.digest) } }],
    predicateType: SLSA_PROVENANCE,
    predicate: {
      buildDefinition: {
        buildType: 'urn:salt-bake:recipe:1',
        externalParameters: {
          recipe: recipe.name,
          platform: formatPlatform(image.platform),
          salt: recipe.salt.version,
          steps: steps.map(({ title }) => title),
        },
        resolvedDependencies: [
          ...(ci ? [{ name: 'project', uri: publicUrl(ci.source), digest: { gitCommit: ci.revision } }] : []),
          ...(base ? [{ name: base.reference ?? 'base', digest: { sha256: hexOf(base.digest) } }] : []),
          ...formulas.map(({ name, git, commit }) => ({ name, uri: publicUrl(git), digest: { gitCommit: commit } })),
        ],
      },
      runDetails: { builder: { id: 'urn:salt-bake', version: { bake: version } } },
    },
  };
}
