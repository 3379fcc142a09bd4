import { expect, test } from 'vitest';
import { indexOf, readImage, writeDocument, writeImage } from '../../../src/oci/manifest.ts';
import { MediaType, hostPlatform } from '../../../src/oci/model.ts';
import { newSession, sampleImage } from '../../support/sample-image.ts';

const session = await newSession();
const { blobs } = session.store;
const { image, manifest } = await sampleImage(session, [{ a: 'a' }]);
const read = (descriptor) => readImage(blobs, descriptor, hostPlatform());

async function withConfig(config: object, layers: object[] = []) {
  const stored = await writeDocument(blobs, MediaType.config, { ...hostPlatform(), rootfs: {}, ...config });
  return writeDocument(blobs, MediaType.manifest, { config: stored, layers });
}

test('an image reads back as written, and its digest does not depend on the order of keys', async () => {
  expect(await read(manifest)).toEqual(image);
  const config = Object.fromEntries(Object.entries(image.config).reverse());
  expect(await writeImage(blobs, { ...image, config })).toEqual(manifest);
});

test("Docker's nulls and extra keys are dropped, and a missing history is filled in", async () => {
  const config = {
    config: { Entrypoint: null, Hostname: 'h', Cmd: ['sh'] },
    rootfs: { diff_ids: [image.layers[0].diffId] },
  };
  const found = await read(await withConfig(config, [...image.layers]));
  expect([JSON.stringify(found.config), found.history]).toEqual(['{"Cmd":["sh"]}', [{}]]);
});

test('documents that are wrong or too large are refused', async () => {
  const [layer] = image.layers;
  const rootfs = { diff_ids: [layer.diffId] };
  let nested = manifest;
  for (let depth = 0; depth < 5; depth++) nested = await writeDocument(blobs, MediaType.index, indexOf([nested]));
  const cases = [
    [nested, 'nested more than 4 deep'],
    [{ ...manifest, size: 1e9 }, 'limit of 4 MiB'],
    [{ ...(await writeDocument(blobs, MediaType.manifest, 'x'.repeat(5 << 20))), size: 9 }, 'limit of 4 MiB'],
    [{ ...manifest, mediaType: 'application/vnd.docker.distribution.manifest.v1+prettyjws' }, "not an image's"],
    [await withConfig({}, Array(300).fill(layer)), 'layers is too large'],
    [await withConfig({}, [layer]), 'its config lists 0'],
    [await withConfig({ rootfs }, [{ ...layer, digest: 'sha256:../../x' }]), 'layers.0.digest is missing or wrong'],
    [await withConfig({ rootfs }, [{ ...layer, mediaType: 'text/plain' }]), 'unsupported type'],
    [await withConfig({ os: 'windows' }), 'it offers windows/'],
  ] as const;
  for (const [descriptor, message] of cases) await expect(read(descriptor)).rejects.toThrow(message);
});
