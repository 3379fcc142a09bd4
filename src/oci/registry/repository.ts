import { MachineError } from '../../errors.ts';
import { DamagedError, type Blobs } from '../blobs.ts';
import { digestOf, isDigest, type Digest } from '../digest.ts';
import { readLimited, type BlobSource } from '../documents.ts';
import { INDEX_TYPES, MANIFEST_TYPES } from '../manifest.ts';
import { MediaType, type Descriptor } from '../model.ts';
import type { Reference } from '../reference.ts';
import { Connection, dismiss, type ConnectionOptions } from './connection.ts';
import { DeniedError, TransientError } from './failure.ts';
import type { Request, Response } from './transport.ts';

const DOCUMENT_TYPES = [...INDEX_TYPES, ...MANIFEST_TYPES];
const ACCEPT = { accept: DOCUMENT_TYPES.join(', ') };

export interface Fetched {
  readonly descriptor: Descriptor;
  readonly bytes: Buffer;
}

/** The operations of the OCI distribution specification on one repository. Each is retried. */
export class Repository implements BlobSource {
  private readonly fetched = new Map<Digest, Buffer>();

  constructor(
    private readonly connection: Connection,
    readonly name: string,
    private readonly action: string,
  ) {}

  /** A manifest or an index, by its tag or digest. */
  async getManifest(target: string): Promise<Fetched | undefined> {
    const found = await this.get(`manifests/${target}`, [404]);
    if (!found) return undefined;
    const { digest } = found.descriptor;
    if (isDigest(target) && digest !== target) {
      throw new MachineError(`cannot ${this.action}: got the manifest ${digest}, wanted ${target}`);
    }
    this.fetched.set(digest, found.bytes);
    return found;
  }

  /** The index of what is attached to a manifest. Undefined if the registry keeps no such lists. */
  getReferrers(subject: Digest): Promise<Fetched | undefined> {
    return this.get(`referrers/${subject}`, [400, 404, 405, 406]);
  }

  /** Whether the tag or digest already names this manifest. */
  async hasManifest(target: string, { digest }: Descriptor): Promise<boolean> {
    const { status, headers } = await this.ask(
      { method: 'HEAD', url: this.url(`manifests/${target}`), headers: ACCEPT },
      [200, 404],
    );
    return status === 200 && (target === digest || headers['docker-content-digest'] === digest);
  }

  async putManifest(target: string, mediaType: string, bytes: Buffer): Promise<void> {
    const body = { size: bytes.length, open: () => [bytes] };
    const url = this.url(`manifests/${target}`);
    const { headers } = await this.ask(
      { method: 'PUT', url, headers: { 'content-type': mediaType }, body },
      [200, 201],
    );
    const stored = headers['docker-content-digest'];
    if (typeof stored === 'string' && isDigest(stored) && stored !== digestOf(bytes)) {
      throw new MachineError(`cannot ${this.action}: the registry stored ${stored}, not ${digestOf(bytes)}`);
    }
  }

  /** Streams a blob or a manifest. A download that is cut off goes on from where it stopped. */
  async *read({ mediaType, digest, size }: Descriptor): AsyncGenerator<Uint8Array> {
    if (DOCUMENT_TYPES.includes(mediaType)) {
      const bytes = this.fetched.get(digest) ?? (await this.getManifest(digest))?.bytes;
      if (!bytes) throw new MachineError(`cannot ${this.action}: the registry lacks the manifest ${digest}`);
      yield bytes;
      return;
    }
    const url = this.url(`blobs/${digest}`);
    let backoff = this.connection.backoff();
    for (let received = 0; received < size;) {
      const before = received;
      try {
        const headers = before > 0 ? { range: `bytes=${before}-` } : undefined;
        const response = await this.connection.request({ method: 'GET', url, headers }, this.action, [200, 206]);
        let position = response.status === 206 ? before : 0;
        for await (const chunk of response.body as AsyncIterable<Buffer>) {
          const fresh = chunk.subarray(Math.min(chunk.length, received - position));
          position += chunk.length;
          received += fresh.length;
          yield fresh;
        }
        if (received < size)
          throw new TransientError(`cannot ${this.action}: got ${received} of ${size} bytes of ${digest}`);
      } catch (error) {
        if (received > before) backoff = this.connection.backoff();
        await backoff.after(error);
      }
    }
  }

  /** Makes sure that the repository has a blob. `from` is another repository of the registry that may hold it. */
  putBlob(blobs: Blobs, blob: Descriptor, from?: string): Promise<'present' | 'mounted' | 'uploaded'> {
    return this.connection.backoff().run(async () => {
      const { status } = await this.once({ method: 'HEAD', url: this.url(`blobs/${blob.digest}`) }, [200, 404]);
      if (status === 200) return 'present';
      const started = await this.startUpload(blob.digest, from);
      if (started.status === 201) return 'mounted';
      await this.upload(blobs, blob, this.connection.locationIn(started));
      return 'uploaded';
    });
  }

  /** A registry takes only bytes that have the digest, so they are hashed here only once it has refused them. */
  private async upload(blobs: Blobs, blob: Descriptor, url: URL): Promise<void> {
    // Appended as text, since the rest of the query may be signed.
    url.search += `${url.search ? '&' : ''}digest=${blob.digest}`;
    const body = { size: blob.size, open: () => blobs.readUnverified(blob) };
    const headers = { 'content-type': 'application/octet-stream' };
    try {
      await this.once({ method: 'PUT', url, headers, body }, [201, 204]);
    } catch (error) {
      if (error instanceof MachineError && !(error instanceof DamagedError)) await blobs.verify(blob);
      throw error;
    }
  }

  private async startUpload(digest: Digest, from: string | undefined): Promise<Response> {
    if (from) {
      const url = this.url(`blobs/uploads/?${new URLSearchParams({ mount: digest, from }).toString()}`);
      try {
        const response = await this.once({ method: 'POST', url }, [201, 202, 400, 404, 405]);
        if (response.status < 400) return response;
      } catch (error) {
        if (!(error instanceof DeniedError)) throw error;
      }
    }
    return this.once({ method: 'POST', url: this.url('blobs/uploads/') }, [202]);
  }

  private get(path: string, absent: readonly number[]): Promise<Fetched | undefined> {
    return this.connection.backoff().run(async () => {
      const request = { method: 'GET', url: this.url(path), headers: ACCEPT } as const;
      const response = await this.connection.request(request, this.action, [200, ...absent]);
      if (response.status !== 200) return void dismiss(response);
      const bytes = await readLimited(response.body, `the answer for ${this.name}/${path}`);
      const mediaType = response.headers['content-type']?.split(';')[0]?.trim() ?? MediaType.manifest;
      return { bytes, descriptor: { mediaType, digest: digestOf(bytes), size: bytes.length } };
    });
  }

  private url(path: string): URL {
    return this.connection.url(`${this.name}/${path}`);
  }

  /** For an answer whose body does not matter. */
  private async once(request: Request, wanted: readonly number[]): Promise<Response> {
    const response = await this.connection.request(request, this.action, wanted);
    dismiss(response);
    return response;
  }

  private ask(request: Request, wanted: readonly number[]): Promise<Response> {
    return this.connection.backoff().run(() => this.once(request, wanted));
  }
}

export interface RepositoryOptions extends ConnectionOptions {
  readonly access: 'pull' | 'push';
  /** Other repositories to ask read access to, for mounts. */
  readonly alsoRead?: readonly string[];
}

export async function withRepository<T>(
  { registry, repository }: Reference,
  options: RepositoryOptions,
  job: (repository: Repository) => Promise<T>,
): Promise<T> {
  const scopes = [
    `repository:${repository}:${options.access === 'push' ? 'pull,push' : 'pull'}`,
    ...(options.alsoRead ?? []).map((other) => `repository:${other}:pull`),
  ];
  const connection = new Connection(registry, scopes, options);
  try {
    await connection.open();
    return await job(new Repository(connection, repository, `${options.access} ${repository}`));
  } finally {
    await connection.close();
  }
}
