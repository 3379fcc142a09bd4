import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Transport } from '../../../src/oci/registry/transport.ts';
import { folderWith } from '../../support/bake.ts';
import { makeCertificate } from '../../support/registry.ts';

test.each(['http', 'https'])('an %s download waits for its reader, and later reads spoil no chunk', async (scheme) => {
  const content = randomBytes(24 << 20);
  const { certificate, key } = await makeCertificate(folderWith());
  const tls = { cert: readFileSync(certificate), key: readFileSync(key) };
  const server = scheme === 'https' ? https.createServer(tls) : http.createServer();
  server.on('request', (_, response) => response.end(content));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const transport = new Transport({ SSL_CERT_FILE: certificate }, undefined);
  onTestFinished(() => transport.close().then(() => void server.close()));

  const url = new URL(`${scheme}://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  // The second request uses the connection again.
  for (const pause of [200, 0]) {
    const { body } = await transport.send({ method: 'GET', url });
    await sleep(pause);
    expect(body.readableLength).toBeLessThan(4 << 20);
    expect((await buffer(body)).equals(content)).toBe(true);
  }
});
