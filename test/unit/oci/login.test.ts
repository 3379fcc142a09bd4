import { expect, test } from 'vitest';
import { parseChallenge } from '../../../src/oci/registry/auth.ts';
import { findCredentials } from '../../../src/oci/registry/credentials.ts';
import { folderWith } from '../../support/bake.ts';

const configured = (json: string) => ({ DOCKER_CONFIG: folderWith({ 'config.json': json }) });

test('a token challenge is preferred, and its quoted commas are kept', () => {
  expect(parseChallenge('Basic realm="x", Bearer realm="https://a.example/t",service=r,scope="a:pull,push"')).toEqual({
    scheme: 'bearer',
    parameters: new Map(Object.entries({ realm: 'https://a.example/t', service: 'r', scope: 'a:pull,push' })),
  });
  expect(parseChallenge('Negotiate')).toBeUndefined();
});

test("a login goes to its own host alone, and Docker Hub's is found under its old key", async () => {
  const env = configured(JSON.stringify({ auths: { 'https://index.docker.io/v1/': { auth: btoa('me:a:b') } } }));
  expect(await findCredentials('docker.io', env)).toEqual({ kind: 'password', username: 'me', password: 'a:b' });
  expect(await findCredentials('docker.io.example', env)).toBeUndefined();
});

test('DOCKER_AUTH_CONFIG comes before the file', async () => {
  const login = (password: string) => JSON.stringify({ auths: { 'r.example': { username: 'me', password } } });
  const env = { ...configured(login('file')), DOCKER_AUTH_CONFIG: login('variable') };
  expect(await findCredentials('r.example', env)).toMatchObject({ password: 'variable' });
});

test('a broken config is named, and not quoted', async () => {
  const error = await findCredentials('r.example', configured('{"auths": hunter2}')).catch((it) => it);
  expect(error.message).toContain('config.json');
  expect(`${error.message}${error.cause}`).not.toContain('hunter2');
});
