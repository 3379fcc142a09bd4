// Runs the shell commands of docs/ci.md, with a registry on loopback for the service's.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { packageRoot } from '../../../src/package.ts';
import { publish } from '../../../src/publish/publish.ts';
import { bakeOk, command, folderWith } from '../../support/bake.ts';
import { PASSWORD, USER, startRegistry, type Registry } from '../../support/registry.ts';
import { newSession, sampleImage } from '../../support/sample-image.ts';

const page = readFileSync(join(packageRoot, 'docs/ci.md'), 'utf8');
const [github, gitlab] = [...page.matchAll(/^```yaml\n([^]*?)^```$/gm)].map(([, text]) => parse(text));
const COMMIT = 'c0ffee'.padEnd(40, '0');
/** The machine has its packages, the project is installed, and the user is root. */
const DONE_ALREADY = 'apt-get() { :; }; npm() { :; }; sudo() { [ "$1" != -E ] || shift; "$@"; }';

let registry: Registry;
beforeAll(async () => void (registry = await startRegistry({ htpasswd: true })));
afterAll(() => registry?.stop());

async function expectJobToPush(repository: string, commands: string[], variables: Record<string, string>) {
  const project = folderWith({ 'package.json': '{}', 'images/web.yaml': 'from: oci:../base' });
  const session = await newSession();
  await publish(session, [await sampleImage(session, [{ a: 'a' }])], { outputs: [`oci:${project}/base`] });
  await bakeOk(project, ['lock'], { BAKE_HOME: folderWith() });
  mkdirSync(join(project, 'node_modules/.bin'), { recursive: true });
  symlinkSync(command, join(project, 'node_modules/.bin/bake'));

  const HOME = folderWith();
  // `docker login` needs no daemon, and must find none.
  const machine = { HOME, PATH: process.env.PATH, DOCKER_HOST: `unix://${HOME}/none`, npm_config_offline: 'true' };
  const env = { ...machine, CI_PROJECT_DIR: project, ...variables };
  await execa('bash', ['-ec', [DONE_ALREADY, ...commands].join('\n')], { cwd: project, env, extendEnv: false });

  const image = `docker://${registry.host}/${repository}`;
  const skopeo = async (...args: string[]) =>
    JSON.parse((await execa('skopeo', [...args, ...registry.skopeoFlags()])).stdout);
  expect(await skopeo('inspect', `${image}:${COMMIT}`)).toMatchObject({
    Digest: JSON.parse(readFileSync(join(project, 'image.json'), 'utf8'))['containerimage.digest'],
    RepoTags: expect.arrayContaining(['bake-cache']),
    Labels: { 'org.opencontainers.image.revision': COMMIT },
  });
}

test('the GitHub Actions example', async () => {
  const commands = github.jobs.image.steps.flatMap(({ run }) => run?.replaceAll('ghcr.io', registry.host) ?? []);
  await expectJobToPush('team/site/web', commands, {
    TOKEN: PASSWORD,
    GITHUB_ACTOR: USER,
    GITHUB_SERVER_URL: 'https://example.com',
    GITHUB_REPOSITORY: 'Team/Site',
    GITHUB_SHA: COMMIT,
  });
});

test('the GitLab CI example', async () => {
  const { variables, script } = gitlab.image;
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}="${value}"`);
  await expectJobToPush('group/site/web', [...exports, ...script], {
    CI_REGISTRY: registry.host,
    CI_REGISTRY_IMAGE: `${registry.host}/group/site`,
    CI_REGISTRY_USER: USER,
    CI_REGISTRY_PASSWORD: PASSWORD,
    CI_PROJECT_URL: 'https://example.com/group/site',
    CI_COMMIT_SHA: COMMIT,
  });
});
