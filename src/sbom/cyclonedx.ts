import { PackageURL } from 'packageurl-js';
import { hexOf, type Digest } from '../oci/digest.ts';
import { version } from '../package.ts';
import type { Inventory } from './inventory.ts';
import type { Distribution, Package } from './packages.ts';

function packageUrl({ type, name, version, architecture, source }: Package, distribution?: Distribution): string {
  if (type === 'pypi') return new PackageURL(type, undefined, name, version).toString();
  const qualifiers = {
    ...(architecture && { arch: architecture }),
    ...(distribution?.version && { distro: `${distribution.id}-${distribution.version}` }),
    ...(source && { upstream: source.replace(/ \((.*)\)$/, '@$1') }),
  };
  const vendor = distribution?.id ?? (type === 'deb' ? 'debian' : 'alpine');
  return new PackageURL(type, vendor, name, version, qualifiers).toString();
}

/** A CycloneDX 1.5 document. It has no time or serial number, so that one image always gets one SBOM. */
export function cycloneDx(name: string, digest: Digest, { distribution, packages }: Inventory): object {
  const libraries = new Map<string, { evidence: { occurrences: object[] } }>();
  for (const item of packages) {
    const purl = packageUrl(item, distribution);
    const identity = { type: 'library', 'bom-ref': purl, name: item.name, version: item.version, purl };
    const library = libraries.get(purl) ?? { ...identity, evidence: { occurrences: [] } };
    library.evidence.occurrences.push({ location: item.path });
    libraries.set(purl, library);
  }
  const system = distribution && { type: 'operating-system', name: distribution.id, version: distribution.version };
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: {
      tools: { components: [{ type: 'application', name: 'bake', version }] },
      component: { type: 'container', name, version: digest, hashes: [{ alg: 'SHA-256', content: hexOf(digest) }] },
    },
    components: [...(system ? [system] : []), ...libraries.values()],
  };
}
