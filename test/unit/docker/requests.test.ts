import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { connectDocker } from '../../../src/engine/docker/connect.ts';
import { runExec } from '../../../src/engine/docker/exec.ts';
import { loadImage } from '../../../src/engine/docker/load.ts';
import { demultiplex, pipedStreams } from '../../../src/engine/docker/streams.ts';
import { Blobs } from '../../../src/oci/blobs.ts';
import { writeLayer } from '../../../src/oci/layer.ts';
import { hostPlatform } from '../../../src/oci/model.ts';
import { folderWith } from '../../support/bake.ts';
import { file } from '../../support/entries.ts';
import { fakeDaemon, type Routes } from './fake-daemon.ts';

const frame = (stream: number, data: string) =>
  Buffer.concat([Buffer.from([stream, 0, 0, 0, 0, 0, 0, data.length]), Buffer.from(data)]);

async function oneLayer() {
  const folder = folderWith();
  const blobs = new Blobs(folder, () => folder);
  const layer = await writeLayer(blobs, [file('note', 'text')]);
  const image = { platform: hostPlatform(), config: {}, layers: [layer], history: [{}] };
  const usual: Routes = { '/version': () => ({}), '/info': () => ({}), '/images/json': () => [] };
  const load = async (routes: Routes) =>
    loadImage(await connectDocker(await fakeDaemon({ ...usual, ...routes })), blobs, image, []);
  return { layer, bytes: await blobs.readBytes(layer), load };
}

test('an error record in an answer with status 200 is a failed load', async () => {
  const { load } = await oneLayer();
  const body = '{"stream":"Loaded image: app"}\r\n{"errorDetail":{"message":"no space left"},"error":"no space left"}';
  await expect(load({ '/images/load': () => body })).rejects.toMatchObject({
    message: 'the daemon refused the image: no space left',
    exitCode: 3,
  });
  await expect(load({ '/images/load': () => '' })).rejects.toThrow('the daemon refused the image');
});

test("the containerd image store gets every layer, and the image's id is the one that it gives", async () => {
  const { layer, bytes, load } = await oneLayer();
  const sent: Buffer[] = [];
  const id = await load({
    '/info': () => ({ DriverStatus: [['driver-type', 'io.containerd.snapshotter.v1']] }),
    '/images/json': () => [{ Id: 'older' }],
    '/images/older/json': () => ({ RootFS: { Layers: [layer.diffId] } }),
    '/images/load': (body) => sent.push(body) && '{"stream":"Loaded image ID: sha256:feed\\n"}',
    '/images/sha256:feed/json': () => ({ Id: 'sha256:of-the-manifest' }),
  });
  expect(id).toBe('sha256:of-the-manifest');
  expect(sent.map((archive) => archive.includes(bytes))).toEqual([true]);
});

test("an exec's status is not believed while it is running", async () => {
  const states = [
    { Running: true, ExitCode: 0 },
    { Running: false, ExitCode: null },
    { Running: false, ExitCode: 9 },
  ];
  const env = await fakeDaemon({ '/containers/c/exec': () => ({ Id: 'e' }), '/exec/e/json': () => states.shift() });
  const container = (await connectDocker(env)).getContainer('c');
  expect((await runExec(container, { args: ['true'] })).exitCode).toBe(9);
});

test('frames are split the same wherever the chunks end, and a cut frame is an error', async () => {
  const split = async (bytes: Buffer, size: number) => {
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const texts = ['', '', ''];
    for await (const { stream, data } of demultiplex(Readable.from(chunks))) texts[stream] += data.toString();
    return texts;
  };
  const frames = fc.array(fc.tuple(fc.constantFrom(1, 2), fc.string()));
  const property = fc.asyncProperty(frames, fc.integer({ min: 1, max: 30 }), async (sent, size) => {
    const of = (stream: number) => sent.flatMap(([to, text]) => (to === stream ? text : [])).join('');
    expect(await split(Buffer.concat(sent.map((one) => frame(...one))), size)).toEqual(['', of(1), of(2)]);
  });
  await fc.assert(property, { seed: 1 });
  await expect(split(frame(1, 'whole').subarray(0, -1), 4)).rejects.toThrow('cut short');
});

test('input for a command that has ended does not lose its output', async () => {
  const path = join(folderWith(), 'socket');
  const server = createServer((socket) => socket.write(frame(2, 'last words'), () => socket.destroy()));
  await once(server.listen(path), 'listening');
  const connection = connect({ path, allowHalfOpen: true });
  await once(server, 'connection');
  await new Promise((resolve) => server.close(resolve));
  const { stdin, stderr, drained } = pipedStreams(connection);
  stdin.end('unread');
  expect(await text(stderr)).toBe('last words');
  await drained;
});
