import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith } from '../../support/bake.ts';
import { anyBlobHolds } from '../../support/image.ts';
import { eventsIn, projectWith } from '../../support/project.ts';

// Only the proxy knows this name, and only the test's CA vouches for it.
const HOST = 'mirror.example.test';
const unique = projectWith('').name;
const control = `Package: ${unique}\nVersion: 1\nArchitecture: all\nMaintainer: tests\nDescription: a sample\n`;
const site = folderWith({
  'package/DEBIAN/control': control,
  'package/srv/packaged': 'from apt',
  'note.txt': 'from https',
});
const requests: string[] = [];
const closers: (() => void)[] = [];
let dropping = false;
let env: Record<string, string>;

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => (server.close(), server.closeAllConnections()));
  return server.address().port as number;
}

beforeAll(async () => {
  await projectWith('from: base\nsteps: [virtual_init]').reasons();
  const run = execa({ cwd: site });
  await run`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -days 2 -subj /CN=${HOST} -addext subjectAltName=DNS:${HOST}`;
  await run`dpkg-deb --build package sample.deb`;
  const read = (name: string) => readFileSync(join(site, name));
  const checksum = createHash('sha256').update(read('sample.deb')).digest('hex');
  writeFileSync(
    join(site, 'Packages'),
    `${control}Filename: sample.deb\nSize: ${read('sample.deb').length}\nSHA256: ${checksum}\n`,
  );

  const mirror = createServer({ key: read('key.pem'), cert: read('ca.pem') }, (request, response) => {
    const name = basename(request.url ?? '');
    requests.push(name);
    if (!name || !existsSync(join(site, name))) return response.writeHead(404).end();
    response.writeHead(200, { 'content-length': read(name).length });
    if (dropping && name === 'sample.deb') return response.write(read(name).subarray(0, 100), () => response.destroy());
    response.end(read(name));
  });
  const mirrorPort = await listen(mirror);
  const proxy = createProxy((_, response) => response.writeHead(403).end()).on('connect', (request, client) => {
    if (request.url !== `${HOST}:443`) return client.destroy();
    const server = connect(mirrorPort, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => server.destroy())
      .pipe(server)
      .on('error', () => client.destroy())
      .pipe(client);
  });
  env = {
    https_proxy: `http://builder:proxy-password@127.0.0.1:${await listen(proxy)}`,
    SSL_CERT_FILE: join(site, 'ca.pem'),
  };
});

afterAll(() => closers.forEach((close) => close()));

test("packages and sources use the host's proxy and CA, outlast a bad mirror, and are fetched once", async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': `
/etc/apt/sources.list: {file.managed: [{contents: "deb [trusted=yes] https://${HOST}/${unique} ./"}]}
/etc/apt/apt.conf.d/quick: {file.managed: [{contents: 'Acquire::Retries::Delay "false";'}]}
${unique}: pkg.installed
/srv/note: {file.managed: [{source: "https://${HOST}/note.txt"}, {skip_verify: true}]}
`,
  });
  dropping = true;
  expect(await project.attempt([], env)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Failed to fetch'),
  });

  dropping = false;
  const { read, layout } = await project.image([], env);
  expect([read('srv/packaged'), read('srv/note')]).toEqual(['from apt', 'from https']);
  const caLine = readFileSync(join(site, 'ca.pem'), 'utf8').split('\n')[8];
  for (const lent of ['proxy-password', caLine]) expect(await anyBlobHolds(layout, lent)).toBe(false);
  expect(await project.reasons([], { https_proxy: 'http://127.0.0.1:9' })).toEqual(['cached']);

  requests.length = 0;
  expect((await project.image(['--no-cache'], env)).read('srv/packaged')).toBe('from apt');
  expect(requests).toContain('note.txt');
  expect(requests).not.toContain('sample.deb');
});

test('steps share a refresh of the same sources, unless a hook or a key could make it differ', async () => {
  const steps = ['sources', 'plain', 'keyed', 'hooked', 'hooked'].map((name) => ({ sls_build: [name, 'refresh'] }));
  const project = projectWith(JSON.stringify({ from: 'base', steps }), {
    'states/sources.sls': `/etc/apt/sources.list: {file.managed: [{contents: "deb [trusted=yes] https://${HOST}/${unique}/shared ./"}]}`,
    'states/plain.sls': 'someone: user.present',
    'states/keyed.sls': '/usr/share/keyrings/other.gpg: {file.managed: [{contents: key}]}',
    'states/hooked.sls': `/etc/apt/apt.conf.d/hook: {file.managed: [{contents: 'APT::Update::Post-Invoke {"echo ran >> /srv/hook";};'}]}`,
    'states/refresh.sls': `apt-get -q update: cmd.run\napt-cache show ${unique} > /dev/null: cmd.run`,
  });
  const { stderr } = await project.attempt(['--progress', 'json'], env);
  const refreshes = eventsIn(stderr).filter(({ type }) => type === 'command');
  expect(refreshes.map(({ cached }) => cached)).toEqual([false, true, false, false, false]);
  expect((await project.image([], env)).read('srv/hook')).toBe('ran\nran\n');
});
