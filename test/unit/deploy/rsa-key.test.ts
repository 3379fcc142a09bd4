import { execa } from 'execa';
import { expect, it } from 'vitest';
import { newKeyPair } from '../../../src/deploy/rsa-key.ts';

it('makes distinct keys of 2048 bits that openssl accepts', async () => {
  const pairs = await Promise.all(Array.from({ length: 8 }, newKeyPair));
  for (const { privateKey: input, publicKey } of pairs) {
    const { stdout } = await execa('openssl', ['rsa', '-check', '-text', '-pubout'], { input });
    expect(stdout).toContain('(2048 bit, 2 primes)');
    expect(stdout).toContain('RSA key ok');
    expect(stdout).toContain(publicKey.trim());
  }
  expect(new Set(pairs.map(({ publicKey }) => publicKey)).size).toBe(8);
});
