import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../../src/errors.ts';
import { formatReference, parseReference, shortReference } from '../../../src/oci/reference.ts';

const digest = `sha256:${'a'.repeat(64)}`;

test.each([
  ['debian', 'docker.io/library/debian:latest', 'debian:latest'],
  ['team/app:1.0', 'docker.io/team/app:1.0', 'team/app:1.0'],
  ['index.docker.io/debian:12', 'docker.io/library/debian:12', 'debian:12'],
  ['localhost:5000', 'docker.io/library/localhost:5000', 'localhost:5000'],
  ['localhost/a__b', 'localhost/a__b:latest', 'localhost/a__b:latest'],
  ['docker.io/a.b/c', 'docker.io/a.b/c:latest', 'docker.io/a.b/c:latest'],
  ['[::1]:5000/a/b/c:_x', '[::1]:5000/a/b/c:_x', '[::1]:5000/a/b/c:_x'],
  [`r.example/a@${digest}`, `r.example/a@${digest}`, `r.example/a@${digest}`],
  [`a:1@${digest}`, `docker.io/library/a:1@${digest}`, `a:1@${digest}`],
])('%s is %s', (text, full, short) => {
  expect([formatReference(parseReference(text)), shortReference(parseReference(text))]).toEqual([full, short]);
});

test.each([
  ...['', 'App', 'a:', 'a:-x', 'a//b', 'a/', 'a/../b', 'a b', 'a:1\n', 'a@sha256:12', 'https://r.example/a'],
  ...['me:word@r.example/a', 'r.example:99999/a', '-r.example/a', 'r.example/a?b', 'a'.repeat(300)],
])('%j is refused', (text) => {
  expect(() => parseReference(text)).toThrow(UsageError);
});

test('any text is refused, or gives a reference that is safe in a URL and reads back the same', () => {
  const pieces = ['a', 'b0', 'A', 'localhost', 'docker.io', 'library', '[::1]', '80', digest, ...'//::..@-_%?#\n é'];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(''));
  let accepted = 0;
  const property = fc.property(text, (candidate) => {
    let reference;
    try {
      reference = parseReference(candidate);
    } catch (error) {
      return error instanceof UsageError;
    }
    accepted++;
    expect(parseReference(formatReference(reference))).toEqual(reference);
    expect(parseReference(shortReference(reference))).toEqual(reference);
    const path = `/v2/${reference.repository}/manifests/${reference.digest ?? reference.tag}`;
    expect(new URL(`https://${reference.registry}${path}`)).toMatchObject({ pathname: path, username: '', search: '' });
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 5000) });
  expect(accepted).toBeGreaterThan(200);
});
