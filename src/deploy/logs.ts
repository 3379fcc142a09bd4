import { createWriteStream, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable, addAbortSignal } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createGzip } from 'node:zlib';
import type Dockerode from 'dockerode';
import type { CommonOptions } from '../build/options.ts';
import { connectDocker } from '../engine/docker/connect.ts';
import { asking, unlessMissing } from '../engine/docker/daemon.ts';
import { demultiplex } from '../engine/docker/streams.ts';
import { entryAt } from '../engine/docker/upload.ts';
import { BakeError, UsageError, messageOf } from '../errors.ts';
import { readTar } from '../oci/tar/read.ts';
import type { TarItem } from '../oci/tar/format.ts';
import { writeTar } from '../oci/tar/write.ts';
import { Mask } from '../progress/mask.ts';
import { withStore } from '../store/store.ts';
import { deployedContainers, findNode, type NodeContainer } from './cluster/owned.ts';
import { readRecord } from './record.ts';
import { hiddenValues } from './secrets.ts';

export interface LogOptions extends CommonOptions {
  /** Names or minion ids. Default: every node. */
  readonly nodes?: readonly string[] | undefined;
  /** Only this many of each node's last lines. */
  readonly tail?: number | undefined;
  /** Go on until the nodes stop. */
  readonly follow?: boolean | undefined;
}

/** Gives each line that the nodes' services have written, with passwords hidden. */
export async function deploymentLogs(
  scenario: string,
  onLine: (minion: string, line: string) => void,
  options: LogOptions = {},
): Promise<void> {
  const docker = await connectDocker();
  const all = await deployedContainers(docker, scenario);
  const mask = new Mask();
  mask.add(hiddenValues(await withStore(options, (store) => Promise.resolve(readRecord(store, all)))));
  const chosen = options.nodes?.length ? options.nodes.map((node) => findNode(all, node)) : all;
  const show = async (node: NodeContainer): Promise<void> => {
    const input = Readable.from(logOf(docker, node, options));
    for await (const line of createInterface({ input, crlfDelay: Infinity })) onLine(node.name, mask.text(line));
  };
  if (options.follow) await Promise.all(chosen.map(show));
  else for (const node of chosen) await show(node);
}

/** Writes a gzipped tar with each node's output, as `ID/container.log`, and its `ID/var/log`. */
export async function collectLogs(docker: Dockerode, scenario: string, file: string, mask: Mask): Promise<void> {
  const containers = await deployedContainers(docker, scenario);
  async function* items(): AsyncGenerator<TarItem> {
    for (const node of containers) {
      const output = Buffer.from(mask.text((await buffer(logOf(docker, node, {}))).toString()));
      const stats = { mtime: Math.floor(Date.now() / 1000), size: output.length };
      yield { entry: entryAt(`${node.name}/container.log`, 'file', stats), body: [output] };
      const request = (): Promise<unknown> =>
        unlessMissing(docker.getContainer(node.handle).getArchive({ path: '/var/log' }));
      const archive = (await asking(`copy the logs of ${node.name}`, request)) as Readable | undefined;
      for await (const { entry, body } of archive ? readTar(archive) : []) {
        // A node's links could lead whoever unpacks the file to write elsewhere.
        if (entry.type === 'file')
          yield { entry: { ...entry, path: `${node.name}/var/${entry.path}`, mode: 0o644 }, body };
      }
    }
  }
  try {
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(writeTar(items()), createGzip(), createWriteStream(file, { mode: 0o600 }));
  } catch (cause) {
    throw cause instanceof BakeError ? cause : new UsageError(`cannot write ${file}: ${messageOf(cause)}`, { cause });
  }
}

async function* logOf(
  docker: Dockerode,
  node: NodeContainer,
  { tail, follow, signal }: LogOptions,
): AsyncGenerator<Buffer> {
  // dockerode's own logs() holds the whole log in memory unless it follows.
  const options = { stdout: true, stderr: true, follow: follow ?? false, tail: tail ?? 'all' };
  const request = { path: `/containers/${node.handle}/logs?`, method: 'GET', isStream: true, options };
  const statusCodes = { 200: true, 404: 'no such container', 500: 'server error' };
  const dial = promisify(docker.modem.dial.bind(docker.modem));
  const stream = (await asking(`read the log of ${node.name}`, () => dial({ ...request, statusCodes }))) as Readable;
  for await (const { data } of demultiplex(signal ? addAbortSignal(signal, stream) : stream)) yield data;
}
