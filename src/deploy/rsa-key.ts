import { createPrivateKey, createPublicKey, generatePrime } from 'node:crypto';

const PRIME_BITS = 1024;
const EXPONENT = 65537n;

/** In PEM. */
export interface KeyPair {
  readonly publicKey: string;
  readonly privateKey: string;
}

/**
 * A 2048-bit RSA key from two of OpenSSL's random primes, as OpenSSL 1.1 makes one. generateKeyPair follows
 * SP 800-56B instead, which takes over twice as long, and every node waits for all the keys.
 */
export async function newKeyPair(): Promise<KeyPair> {
  const [p, q] = await Promise.all([newPrime(), newPrime()]);
  const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const fields = Object.fromEntries(Object.entries(numbers).map(([name, value]) => [name, base64url(value)]));
  const key = createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...fields } });
  return {
    publicKey: createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString(),
    privateKey: key.export({ type: 'pkcs1', format: 'pem' }).toString(),
  };
}

/** OpenSSL sets the top two bits, so the product of two has all 2048. */
async function newPrime(): Promise<bigint> {
  const prime = await new Promise<bigint>((resolve, reject) =>
    generatePrime(PRIME_BITS, { bigint: true }, (error, value) => (error ? reject(error) : resolve(value))),
  );
  return prime % EXPONENT === 1n ? newPrime() : prime;
}

/** By Euclid's extended algorithm. */
function inverse(value: bigint, modulus: bigint): bigint {
  let [a, b, x, y] = [value, modulus, 1n, 0n];
  while (b !== 0n) [a, b, x, y] = [b, a % b, y, x - (a / b) * y];
  return (x + modulus) % modulus;
}

function base64url(value: bigint): string {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex').toString('base64url');
}
