import { randomBytes } from 'node:crypto';
import { chmodSync, createReadStream, existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { execa } from 'execa';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import type { BuiltImage } from '../../../src/build/options.ts';
import { pulledBase } from '../../../src/build/pulled-base.ts';
import { readLayer } from '../../../src/oci/layer.ts';
import { MediaType, hostPlatform } from '../../../src/oci/model.ts';
import { publish, type PublishOptions } from '../../../src/publish/publish.ts';
import { folderWith } from '../../support/bake.ts';
import { unpack } from '../../support/image.ts';
import { PASSWORD, PROXIED_NAME, USER, loginTo, startRegistry, type Registry } from '../../support/registry.ts';
import { newSession, sampleImage, type SampleSession } from '../../support/sample-image.ts';
import { IDENTITY_TOKEN, faultyProxy, forward, listen, tokenServer, tunnel } from './servers.ts';

const large = randomBytes(3 << 20);
const registries: Registry[] = [];
let secure: Registry, plain: Registry, session: SampleSession, built: BuiltImage;

async function started(...args: Parameters<typeof startRegistry>) {
  registries.push(await startRegistry(...args));
  return registries.at(-1)!;
}

beforeAll(async () => {
  [secure, plain] = [await started({ tls: true, htpasswd: true }), await started()];
  session = await newSession();
  built = await sampleImage(session, [{ large }, { hello: 'hello' }]);
});
afterAll(() => Promise.all(registries.map((registry) => registry.stop())));
afterEach(() => void vi.unstubAllEnvs());

const push = (tag: string, images = [built], more: PublishOptions = {}) =>
  publish(session, images, { tags: [tag], push: true, attest: false, ...more });
const pull = async (reference: string, into?: SampleSession, platform = hostPlatform()) =>
  pulledBase(into ?? (await newSession()), { kind: 'registry', reference }, platform);
const useConfig = (json: string) => vi.stubEnv('DOCKER_CONFIG', folderWith({ 'config.json': json }));
const fresh = () => sampleImage(session, [{ large: randomBytes(1 << 20) }]);
const lastNote = () => session.events.findLast((event) => event.type === 'note')!.text;
const isUpload = ({ method, url }) => method === 'PUT' && url.includes('/blobs/uploads/');
const isLargeDownload = ({ method, url }) => method === 'GET' && url.endsWith(built.image.layers[0].digest);
const hasTag = async (repository: string) =>
  (
    await fetch(`http://${plain.host}/v2/${repository}/manifests/latest`, {
      headers: { accept: MediaType.manifest },
    })
  ).ok;

async function copiedBySkopeo(registry: Registry, name: string) {
  const layout = join(folderWith(), 'layout');
  await execa('skopeo', [
    'copy',
    ...registry.skopeoFlags('src-'),
    `docker://${registry.host}/${name}`,
    `oci:${layout}:latest`,
  ]);
  return unpack(layout);
}

describe('a registry with TLS and passwords', () => {
  test('skopeo reads what bake pushed, and another repository gets the layers by mounting', async () => {
    vi.stubEnv('DOCKER_CONFIG', secure.env.DOCKER_CONFIG);
    await push(`${secure.host}/team/app:1`);
    expect(lastNote()).toContain('3 blobs uploaded, 0 mounted');
    await push(`${secure.host}/team/copy:1`);
    expect(lastNote()).toContain('2 blobs uploaded, 1 mounted');
    expect(readFileSync(join(await copiedBySkopeo(secure, 'team/copy:1'), 'large')).equals(large)).toBe(true);
    expect(await pull(`${secure.host}/team/app@${built.manifest.digest}`)).toEqual(built.image);
  });

  test('a wrong password, or none, has status 3 and writes no output', async () => {
    vi.stubEnv('SSL_CERT_FILE', secure.certificate);
    const folder = folderWith();
    for (const config of [loginTo(secure.host, 'wrong'), '{}']) {
      useConfig(config);
      const pushing = push(`${secure.host}/denied`, [built], {
        outputs: [`oci:${folder}/a/b`],
        metadataFile: `${folder}/m`,
      });
      await expect(pushing).rejects.toMatchObject({ exitCode: 3, hint: expect.stringContaining('docker login') });
    }
    expect(readdirSync(folder)).toEqual([]);
  });

  test('an unknown authority is refused', async () => {
    useConfig(loginTo(secure.host));
    await expect(push(`${secure.host}/untrusted`)).rejects.toMatchObject({ hint: expect.stringContaining('ca.crt') });
  });

  test('a credential helper gives the login, and a missing one is named', async () => {
    const answer = JSON.stringify({ Username: USER, Secret: PASSWORD });
    const script = `#!/bin/sh\n[ "$1 $(cat)" = "get ${secure.host}" ] && echo '${answer}'\n`;
    const bin = folderWith({ 'docker-credential-test': script });
    chmodSync(join(bin, 'docker-credential-test'), 0o755);
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`).stubEnv('SSL_CERT_FILE', secure.certificate);
    useConfig(JSON.stringify({ credsStore: 'absent', credHelpers: { [secure.host]: 'test' } }));
    await push(`${secure.host}/helped`);
    useConfig(JSON.stringify({ credsStore: 'absent' }));
    await expect(push(`${secure.host}/helped`)).rejects.toThrow('docker-credential-absent is not installed');
  });

  test('HTTPS_PROXY carries a push and a pull', async () => {
    const proxy = await tunnel(secure.port);
    const host = `${PROXIED_NAME}:${secure.port}`;
    useConfig(loginTo(host)).stubEnv('SSL_CERT_FILE', secure.certificate);
    vi.stubEnv('https_proxy', `http://me:word@${proxy.host}`).stubEnv('no_proxy', 'other.test');
    const image = await fresh();
    await push(`${host}/proxied`, [image]);
    expect(await pull(`${host}/proxied`)).toEqual(image.image);
    expect(proxy.asked[0]).toMatchObject({ url: host, headers: { 'proxy-authorization': `Basic ${btoa('me:word')}` } });
  });

  test('a registry that is not on loopback is never spoken to without TLS', async () => {
    const spy = await faultyProxy(plain.port);
    const proxy = await tunnel(Number(spy.host.split(':')[1]));
    vi.stubEnv('https_proxy', `http://${proxy.host}`).stubEnv('no_proxy', 'other.test');
    await expect(push(`${PROXIED_NAME}/plain`)).rejects.toMatchObject({
      hint: expect.stringContaining('must use TLS'),
    });
    expect(spy.seen).toEqual([]);
  });
});

test('tokens: by password, by identity token, anonymous, expired and refused', async () => {
  const tokens = await tokenServer();
  const { host } = await started({ config: tokens.config });
  useConfig(loginTo(host));
  tokens.control.expired = 1;
  await push(`${host}/public/app`);
  expect(tokens.seen).toHaveLength(2);
  useConfig(JSON.stringify({ auths: { [`https://${host}/v1/`]: { identitytoken: IDENTITY_TOKEN } } }));
  await push(`${host}/private/app`);
  expect(lastNote()).toContain('1 mounted');

  useConfig('{}');
  expect(await pull(`${host}/public/app`)).toEqual(built.image);
  await expect(pull(`${host}/private/app`)).rejects.toThrow('answered 401');
  useConfig(loginTo(host, 'wrong'));
  await expect(push(`${host}/public/app`)).rejects.toMatchObject({
    exitCode: 3,
    message: expect.stringContaining('log in'),
  });
});

test('a redirect to storage carries no credentials', async () => {
  const files = await listen(({ url, method }, outgoing) =>
    method === 'HEAD' ? outgoing.end() : createReadStream(join(plain.storage, url!)).pipe(outgoing),
  );
  await push(`${plain.host}/redirected`);
  const config = { middleware: { storage: [{ name: 'redirect', options: { baseurl: `http://${files.host}` } }] } };
  const { host } = await started({ htpasswd: true, storage: plain.storage, config });
  useConfig(loginTo(host));
  expect(await pull(`${host}/redirected`)).toEqual(built.image);
  expect(files.seen.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined, undefined]);
});

describe('pulling', () => {
  test.each([
    ['Docker media types', ['--format=v2s2'], MediaType.gzipLayer],
    ['zstd', ['--dest-compress-format=zstd', '--dest-compress'], MediaType.zstdLayer],
  ])('reads what skopeo pushed with %s', async (title, flags, mediaType) => {
    const [layout, into] = [folderWith(), await newSession()];
    await publish(session, [await sampleImage(session, [{ title }])], { outputs: [`docker-archive:${layout}/a.tar`] });
    const reference = `${plain.host}/skopeo:${title.split(' ')[0]}`;
    await execa('skopeo', ['copy', `docker-archive:${layout}/a.tar`, '--dest-decompress', `dir:${layout}/dir`]);
    await execa('skopeo', [
      'copy',
      ...flags,
      ...(mediaType === MediaType.zstdLayer ? ['--format=oci'] : []),
      ...plain.skopeoFlags('dest-'),
      `dir:${layout}/dir`,
      `docker://${reference}`,
    ]);
    const [layer] = (await pull(reference, into)).layers;
    expect(layer.mediaType).toBe(mediaType);
    const texts: string[] = [];
    for await (const { body } of readLayer(into.store.blobs, layer)) texts.push(String(await buffer(body)));
    expect(texts).toEqual([title]);
  });

  test('several platforms make one index, from which each is chosen', async () => {
    const platforms = ['amd64', 'arm64'].map((architecture) => ({ os: 'linux', architecture }));
    const images = await Promise.all(
      platforms.map((it) => sampleImage(session, [{ a: it.architecture }], { platform: it })),
    );
    const reference = `${plain.host}/multi`;
    await push(reference, images);
    const { stdout } = await execa('skopeo', [
      'inspect',
      '--override-arch=arm64',
      ...plain.skopeoFlags(),
      `docker://${reference}`,
    ]);
    expect(JSON.parse(stdout).Layers).toEqual([images[1].image.layers[0].digest]);
    expect(await pull(reference, undefined, platforms[1])).toEqual(images[1].image);
    await expect(pull(reference, undefined, { os: 'linux', architecture: 's390x' })).rejects.toThrow(
      'linux/amd64, linux/arm64',
    );
  });

  test('a base stays what it was until --refresh, even after its layers are pruned', async () => {
    const [proxy, into, next] = [await faultyProxy(plain.port), await newSession(), await fresh()];
    const reference = `${proxy.host}/moving`;
    await push(`${plain.host}/moving`);
    await pull(reference, into);
    await push(`${plain.host}/moving`, [next]);
    proxy.seen.length = 0;
    expect(await pull(reference, into)).toEqual(built.image);
    expect(proxy.seen).toEqual([]);
    rmSync(into.store.blobs.path(built.image.layers[0].digest));
    expect(await pull(reference, into)).toEqual(built.image);
    expect(await pull(reference, { ...into, options: { refresh: true } })).toEqual(next.image);
    await expect(pull(`${reference}:absent`)).rejects.toThrow('there is no image');
  });

  test('a download that is cut again and again goes on from where it stopped', async () => {
    await push(`${plain.host}/cut`);
    const proxy = await faultyProxy(
      plain.port,
      (incoming, outgoing) =>
        isLargeDownload(incoming) &&
        forward(plain.port, incoming, outgoing, async (answer) => {
          const body = await buffer(answer);
          if (body.length <= 1 << 20) outgoing.end(body);
          else outgoing.write(body.subarray(0, 1 << 20), () => outgoing.socket!.end());
        }),
    );
    expect(await pull(`${proxy.host}/cut`)).toEqual(built.image);
    expect(proxy.seen.filter(isLargeDownload).at(-1)!.headers.range).toMatch(/^bytes=\d{7}-$/);
  });

  test('content that does not match its digest is refused and not kept', async () => {
    await push(`${plain.host}/altered`);
    const into = await newSession();
    const altering = (matches) =>
      faultyProxy(
        plain.port,
        (incoming, outgoing) =>
          matches(incoming) &&
          forward(plain.port, incoming, outgoing, async (answer) =>
            outgoing.end((await buffer(answer)).fill(32, 1, 2)),
          ),
      );
    const layers = await altering(isLargeDownload);
    await expect(pull(`${layers.host}/altered`, into)).rejects.toThrow('wrong content');
    expect(into.store.blobs.has(built.image.layers[0])).toBe(false);
    const manifests = await altering(({ url }) => url.includes('/manifests/'));
    await expect(pull(`${manifests.host}/altered@${built.manifest.digest}`)).rejects.toThrow(
      `wanted ${built.manifest.digest}`,
    );
  });
});

describe('pushing', () => {
  test('finishes through cuts, 429, 503 and a slow link; a second push only asks', async () => {
    const faults = [
      (incoming) => incoming.once('data', () => incoming.destroy()),
      (_, outgoing) => outgoing.writeHead(429, { 'retry-after': '1' }).end(),
      (_, outgoing) => outgoing.writeHead(503).end(),
      (incoming, outgoing) => {
        forward(plain.port, incoming, outgoing);
        return incoming.on('data', () => setTimeout(() => incoming.resume(), 10, incoming.pause()));
      },
    ];
    const proxy = await faultyProxy(
      plain.port,
      (incoming, outgoing) =>
        isUpload(incoming) && Number(incoming.headers['content-length']) > 1e6 && faults.shift()?.(incoming, outgoing),
    );
    const image = await fresh();
    await push(`${proxy.host}/rough`, [image], { attest: true });
    expect(faults).toEqual([]);
    expect(existsSync(join(await copiedBySkopeo(plain, 'rough'), 'large'))).toBe(true);
    proxy.seen.length = 0;
    await push(`${proxy.host}/rough`, [image], { attest: true });
    expect(proxy.seen.map(({ method }) => method)).toEqual(['GET', 'HEAD', 'GET', 'GET']);
  });

  test.each([
    ['always cut', (incoming) => incoming.destroy(), /connection to .* failed.*attempt 6/],
    ['never answered', (incoming) => incoming.resume(), /silent for/],
    [
      'throttled for an hour',
      (_, outgoing) => outgoing.writeHead(429, { 'retry-after': '3600' }).end(),
      /answered 429/,
    ],
  ])('an upload that is %s fails clearly and leaves no tag', async (title, fault, message) => {
    if (title === 'never answered') vi.stubEnv('BAKE_REGISTRY_TIMEOUT', '0.5');
    const proxy = await faultyProxy(
      plain.port,
      (incoming, outgoing) =>
        isUpload(incoming) && Number(incoming.headers['content-length']) > 1e6 && fault(incoming, outgoing),
    );
    const failure = { exitCode: 3, message: expect.stringMatching(message) };
    await expect(push(`${proxy.host}/broken`, [await fresh()])).rejects.toMatchObject(failure);
    expect(await hasTag('broken')).toBe(false);
  });

  test('a layer that was damaged in the store is not pushed', async () => {
    const image = await fresh();
    const path = session.store.blobs.path(image.image.layers[0].digest);
    writeFileSync(path, readFileSync(path).fill(0, 100, 200));
    await expect(push(`${plain.host}/damaged`, [image])).rejects.toThrow('was damaged');
    expect(await hasTag('damaged')).toBe(false);
  });

  test('an SBOM and provenance are attached, with no pillar, and the digest stays', async () => {
    await push(`${plain.host}/parent`);
    const recipe = `from: ${plain.host}/parent\npillar: {password: only-in-pillar}`;
    const status = 'Package: libc6\nStatus: install ok installed\nVersion: 2.36-9\nArchitecture: amd64\n';
    const image = await sampleImage(session, [{ 'var/lib/dpkg/status': status }], { recipe });
    await push(`${plain.host}/attested`, [image], { attest: undefined });

    const raw = async (target: string) =>
      (await execa('skopeo', ['inspect', '--raw', ...plain.skopeoFlags(), `docker://${plain.host}/attested${target}`]))
        .stdout;
    expect(await raw(':latest')).toBe(String(await session.store.blobs.readBytes(image.manifest)));
    const documents = {};
    for (const { digest, artifactType } of JSON.parse(await raw(`:${image.manifest.digest.replace(':', '-')}`))
      .manifests) {
      const { subject, layers } = JSON.parse(await raw(`@${digest}`));
      expect(subject.digest).toBe(image.manifest.digest);
      documents[artifactType] = await (
        await fetch(`http://${plain.host}/v2/attested/blobs/${layers[0].digest}`)
      ).json();
    }
    expect(documents['application/vnd.cyclonedx+json'].components).toMatchObject([
      { purl: 'pkg:deb/debian/libc6@2.36-9?arch=amd64' },
    ]);
    expect(documents['application/vnd.in-toto+json'].predicate.buildDefinition.resolvedDependencies).toEqual([
      { name: `${plain.host}/parent`, digest: { sha256: built.manifest.digest.slice(7) } },
    ]);
    expect(JSON.stringify(documents)).not.toContain('only-in-pillar');
  });

  test('a registry with the referrers API gets no extra tag', async () => {
    const proxy = await faultyProxy(
      plain.port,
      ({ url }, outgoing) =>
        url!.includes('/referrers/') &&
        outgoing.writeHead(200, { 'content-type': MediaType.index }).end('{"manifests":[]}'),
    );
    await push(`${proxy.host}/modern`, [built], { attest: true });
    const written = proxy.seen.filter(({ method, url }) => method === 'PUT' && url!.includes('/manifests/'));
    expect(written.map(({ url }) => url!.split('/').at(-1)!.slice(0, 7))).toEqual(['latest', 'sha256:', 'sha256:']);
  });
});
