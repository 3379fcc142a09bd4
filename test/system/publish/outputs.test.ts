import { readFileSync, readdirSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import type { BuiltImage } from '../../../src/build/options.ts';
import { pulledBase, type OutsideBase } from '../../../src/build/pulled-base.ts';
import { blobPath } from '../../../src/oci/layout.ts';
import { writeImage } from '../../../src/oci/manifest.ts';
import { MediaType, hostPlatform } from '../../../src/oci/model.ts';
import { publish } from '../../../src/publish/publish.ts';
import { folderWith, writeFiles } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { configOf, unpack } from '../../support/image.ts';
import { startRegistry } from '../../support/registry.ts';
import { newSession, sampleImage, type SampleSession } from '../../support/sample-image.ts';

let session: SampleSession, app: BuiltImage, other: BuiltImage;

beforeAll(async () => {
  session = await newSession();
  const shared = { hello: readFileSync('/usr/bin/tini-static'), gone: '' };
  app = await sampleImage(session, [shared, { gone: null, text: 'app' }]);
  other = await sampleImage(session, [shared, { text: 'other' }], { name: 'other' });
});

const write = (images: BuiltImage[], ...outputs: string[]) => publish(session, images, { outputs });
const tagsIn = async (layout: string) => (await execa('umoci', ['ls', '--layout', layout])).stdout.split('\n').sort();
const read = async (base: OutsideBase, into?: SampleSession) =>
  pulledBase(into ?? (await newSession()), base, hostPlatform());

describe('layouts', () => {
  test('umoci unpacks one, skopeo sees its health check, and the metadata has its digest', async () => {
    const folder = folderWith();
    const layout = join(folder, 'new', 'layout');
    await publish(session, [app], { outputs: [`oci:${layout}`], metadataFile: join(folder, 'metadata.json') });
    expect(readdirSync(await unpack(layout)).sort()).toEqual(['hello', 'text']);
    expect((await configOf(layout)).config.Healthcheck).toEqual(app.image.config.Healthcheck);
    const { Digest } = JSON.parse((await execa('skopeo', ['inspect', `oci:${layout}`])).stdout);
    expect(JSON.parse(readFileSync(join(folder, 'metadata.json'), 'utf8'))['containerimage.digest']).toBe(Digest);
    expect(readdirSync(folder).sort()).toEqual(['metadata.json', 'new']);
  });

  test('adding to one keeps its other tags and its blobs, and no change writes nothing', async () => {
    const layout = folderWith();
    const written = (name: string) => statSync(join(layout, name), { bigint: true }).ctimeNs;
    await write([app], `oci:${layout}:one`, `oci:${layout}:two`);
    const before = written(blobPath(app.image.layers[0].digest));
    await write([other], `oci:${layout}:two`);
    expect(written(blobPath(app.image.layers[0].digest))).toBe(before);
    const index = written('index.json');
    await write([app], `oci:${layout}:one`);
    expect(written('index.json')).toBe(index);
    expect(await read({ kind: 'oci', folder: layout, tag: 'two' })).toEqual(other.image);
    await expect(read({ kind: 'oci', folder: layout, tag: undefined })).rejects.toMatchObject({
      hint: 'Its tags are: one, two.',
    });
  });

  test('writers at the same time lose no tag, and several recipes are tagged by name', async () => {
    const layout = join(folderWith(), 'layout');
    await Promise.all([
      write([app, other], `oci:${layout}`),
      ...[...'123'].map((tag) => write([app], `oci:${layout}:${tag}`)),
    ]);
    expect(await tagsIn(layout)).toEqual(['1', '2', '3', 'app', 'other']);
  });

  test('attachments are added on request, and the image can still be read', async () => {
    const layout = folderWith();
    await publish(session, [app], { outputs: [`oci:${layout}`], attest: true });
    expect(JSON.parse(readFileSync(join(layout, 'index.json'), 'utf8')).manifests).toHaveLength(3);
    expect(readFileSync(join(await unpack(layout), 'text'), 'utf8')).toBe('app');
    expect(await read({ kind: 'oci', folder: layout, tag: undefined })).toEqual(app.image);
  });

  test("a failure leaves every output as it was, and a killed writer's leftovers are swept", async () => {
    const folder = folderWith({ 'a.tar': 'earlier' });
    await write([app], `oci:${folder}/layout`);
    const listing = () => readdirSync(folder, { recursive: true }).sort();
    const before = listing();
    writeFiles(folder, { '.bake-partial-killed/lock': '', '.bake-partial-killed/output': 'half' });
    for (const output of ['oci:@/layout', 'oci:@/new', 'oci-archive:@/a.tar', 'docker-archive:@/a.tar']) {
      const broken = await sampleImage(session, [{ whole: 'whole' }, { damaged: 'damaged' }]);
      truncateSync(session.store.blobs.path(broken.image.layers[1].digest), 9);
      await expect(write([broken], output.replace('@', folder))).rejects.toThrow('was damaged');
    }
    expect(listing()).toEqual(before);
    expect(readFileSync(join(folder, 'a.tar'), 'utf8')).toBe('earlier');
  });

  test("a damaged blob in a base's layout is refused, and left where it is", async () => {
    const folder = folderWith();
    await write([app], `oci:${folder}`);
    const blob = join(folder, blobPath(app.image.layers[1].digest));
    writeFileSync(blob, 'other');
    await expect(read({ kind: 'oci', folder, tag: undefined })).rejects.toThrow('wrong content');
    expect(readFileSync(blob, 'utf8')).toBe('other');
  });
});

describe('OCI archives', () => {
  test('skopeo reads one; what skopeo writes is imported once, and again when it changes', async () => {
    const [folder, into] = [folderWith(), await newSession()];
    const base = { kind: 'oci-archive', file: `${folder}/theirs.tar` } as const;
    for (const built of [app, other]) {
      await write([built], `oci-archive:${folder}/ours.tar`);
      await execa('skopeo', ['copy', `oci-archive:${folder}/ours.tar`, `oci-archive:${base.file}`]);
      expect([await read(base, into), await read(base, into)]).toEqual([built.image, built.image]);
    }
    expect(into.events.filter(({ type }) => type === 'task-start')).toHaveLength(2);
    truncateSync(base.file, 5000);
    await expect(read(base, into)).rejects.toThrow(`cannot read ${base.file} as an OCI archive`);
  });

  test('links and names that lead outside write nothing there', async () => {
    const [folder, outside] = [folderWith({ payload: 'payload' }), folderWith()];
    const file = join(folder, 'a.tar');
    symlinkSync(join(outside, 'linked'), join(folder, 'index.json'));
    for (const name of ['index.json', `${outside}/absolute`, `${'../'.repeat(12)}${outside}/climbed`]) {
      rmSync(file, { force: true });
      await execa('tar', ['-cPf', file, `--transform=s,^payload$,${name},`, 'index.json', 'payload'], { cwd: folder });
      await expect(read({ kind: 'oci-archive', file })).rejects.toHaveProperty('exitCode');
    }
    expect(readdirSync(outside)).toEqual([]);
  });
});

describe('Docker', () => {
  let daemon: Dockerd;
  beforeAll(async () => {
    daemon = await startDockerd();
    for (const [name, value] of Object.entries(daemon.env)) vi.stubEnv(name, value);
  });
  afterAll(() => daemon?.stop());
  const run = async (name: string) =>
    (await daemon.docker(['run', '--rm', '--pull=never', '--network=none', name, '/hello', '--version'])).stdout;

  test('loads an archive of two recipes under their names, though a layer is zstd', async () => {
    const [lowest, top] = app.image.layers;
    const script = ['-c', 'gzip -dc "$0" | zstd', session.store.blobs.path(lowest.digest)];
    const blob = await session.store.blobs.write([
      (await execa('sh', script, { encoding: 'buffer', stripFinalNewline: false })).stdout,
    ]);
    const image = { ...app.image, layers: [{ ...lowest, ...blob, mediaType: MediaType.zstdLayer }, top] };
    const file = join(folderWith(), 'a.tar');
    await write(
      [{ ...app, image, manifest: await writeImage(session.store.blobs, image) }, other],
      `docker-archive:${file}`,
    );
    expect((await daemon.docker(['load', '-i', file])).stdout).toBe(
      'Loaded image: app:latest\nLoaded image: other:latest',
    );
    expect(await run('app')).toContain('tini version');
  });

  test('takes --load, and gives the image back from the daemon and from a registry that it pushed to', async () => {
    const inner = await startRegistry({ launch: (args) => daemon.inNetwork(args) });
    const outer = await startRegistry({ storage: inner.storage });
    try {
      const tag = `${inner.host}/loaded:1`;
      const twice = await sampleImage(session, [{ a: 'same' }, { b: 'between' }, { a: 'same' }]);
      await publish(session, [twice], { load: true, tags: [tag] });
      await daemon.docker(['push', tag]);
      for (const base of [
        { kind: 'docker-daemon', reference: tag },
        { kind: 'registry', reference: `${outer.host}/loaded:1` },
      ] as const) {
        const { config, layers } = await read(base);
        expect(config).toEqual(twice.image.config);
        expect(layers.map(({ diffId }) => diffId)).toEqual(twice.image.layers.map(({ diffId }) => diffId));
      }
    } finally {
      await Promise.all([inner.stop(), outer.stop()]);
    }
  });
});
