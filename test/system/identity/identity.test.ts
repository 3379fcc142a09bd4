import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { bake, bakeOk, folderWith } from '../../support/bake.ts';
import { buildLayout, configOf, layerPaths, unpack } from '../../support/image.ts';

const SSH_KEY = '/etc/ssh/ssh_host_ed25519_key';
const SNAKEOIL = '/etc/ssl/private/ssl-cert-snakeoil.key';
const REMADE = ['/etc/machine-id', SSH_KEY, '/etc/ssh/ssh_host_rsa_key', SNAKEOIL, '/etc/bind/rndc.key'];
const LEFT_OUT = ['/etc/salt/minion_id', '/etc/salt/pki/minion/minion.pem', '/var/lib/systemd/random-seed'];

const project = folderWith({
  'states/keys.sls': `
packages:
  pkg.installed:
    - pkgs: [openssh-client, ssl-cert]
    - install_recommends: false
generate:
  cmd.run:
    - name: |
        set -e
        ssh-keygen -A
        tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
        mkdir -p /etc/bind /etc/salt/pki/minion /var/lib/systemd
        echo 'key "rndc-key" { secret "'$(openssl rand -base64 32)'"; };' >/etc/bind/rndc.key
        chown daemon:daemon /etc/bind/rndc.key; chmod 640 /etc/bind/rndc.key
        for file in ${LEFT_OUT.join(' ')}; do openssl rand -hex 16 >$file; done
`,
  'states/use.sls': `
${SSH_KEY}:
  file.managed:
    - mode: '0600'
    - replace: false
use:
  cmd.run:
    - name: ssh-keygen -yf ${SSH_KEY} && openssl pkey -noout -in ${SNAKEOIL} && stat -c '%U:%G %a' ${SNAKEOIL} >/seen
`,
  'states/take-over.sls': `
/etc/machine-id:
  file.managed:
    - contents: '0123456789abcdef0123456789abcdef'
remove:
  cmd.run:
    - name: rm /etc/ssh/ssh_host_rsa_key* /etc/ssh/ssh_host_ecdsa_key* /etc/bind/rndc.key ${SNAKEOIL}
`,
  'states/copy.sls': `cp ${SSH_KEY} /srv/backup: cmd.run`,
  'images/keys.yaml': '{from: base, steps: [sls_build: [keys], sls_build: [use]], config: {entrypoint: [sh, -c]}}',
  'images/kept.yaml': `{from: keys, steps: [sls_build: [take-over]], keep: [${SSH_KEY}], config: {user: nobody}}`,
  'images/as-nobody.yaml': '{from: keys, steps: [sls_build: [use]], config: {user: nobody}}',
  'images/copied.yaml': '{from: keys, steps: [sls_build: [copy]]}',
});

let layout: string;
beforeAll(async () => {
  ({ layout } = await buildLayout(project, 'keys'));
});

const run = async (script: string, options: string[] = []) =>
  (await bakeOk(project, ['run', ...options, 'keys', '--', script])).stdout.split('\n');

test('no layer holds a generated key or id', async () => {
  const paths = (await layerPaths(layout)).map((path) => join('/', path));
  expect(paths).toContain('/usr/local/lib/bake/first-start');
  const identities = [...REMADE, ...LEFT_OUT, `${SSH_KEY}.pub`, '/etc/ssl/certs/ssl-cert-snakeoil.pem'];
  expect(identities.filter((path) => paths.includes(path))).toEqual([]);
});

test('a later step can use the keys, with their owners and modes', async () => {
  expect(readFileSync(join(await unpack(layout), 'seen'), 'utf8')).toBe('root:ssl-cert 640\n');
});

test('each container makes its own, and they are valid', async () => {
  const script = `set -e; sha256sum ${REMADE.join(' ')}; stat -c '%U:%G %a' ${REMADE.join(' ')}; umask
    grep -qx '[0-9a-f]\\{32\\}' /etc/machine-id
    grep -qF "$(ssh-keygen -yf ${SSH_KEY})" ${SSH_KEY}.pub
    test "$(openssl pkey -pubout -in ${SNAKEOIL})" = \\
      "$(openssl x509 -noout -pubkey -in /etc/ssl/certs/ssl-cert-snakeoil.pem)"`;
  const [first, second] = [await run(script), await run(script)];
  expect(new Set([...first.slice(0, 5), ...second.slice(0, 5)]).size).toBe(10);
  expect(first.slice(5)).toEqual([
    'root:root 644',
    'root:root 600',
    'root:root 600',
    'root:ssl-cert 640',
    'daemon:daemon 640',
    '0022',
  ]);
});

test('a mounted key is kept', async () => {
  const mounted = join(folderWith({ key: 'mine\n' }), 'key');
  expect(await run(`cat ${SSH_KEY}`, ['-v', `${mounted}:${SSH_KEY}:ro`])).toEqual(['mine']);
});

test('once each key is managed, deleted or kept, the wrapper goes', async () => {
  const kept = (await buildLayout(project, 'kept')).layout;
  const root = await unpack(kept);
  expect((await configOf(kept)).config.Entrypoint).toEqual(['sh', '-c']);
  expect(readFileSync(join(root, SSH_KEY), 'utf8')).toContain('PRIVATE KEY');
  expect(readFileSync(join(root, `${SSH_KEY}.pub`), 'utf8')).toContain('ssh-ed25519');
  expect(readFileSync(join(root, 'etc/machine-id'), 'utf8')).toBe('0123456789abcdef0123456789abcdef\n');
  expect(() => readFileSync(join(root, 'usr/local/lib/bake/first-start'))).toThrow('ENOENT');
  expect((await layerPaths(kept)).filter((path) => path.includes('snakeoil.key'))).toEqual([]);
});

test('a user who could not make the keys fails the build, with the choices', async () => {
  const { exitCode, stderr } = await bake(project, ['build', 'as-nobody']);
  expect(exitCode).not.toBe(0);
  for (const word of ['nobody', SSH_KEY, 'keep', 'root']) expect(stderr).toContain(word);
});

test('a stray copy of a key fails the build, naming it', async () => {
  const { exitCode, stderr } = await bake(project, ['build', 'copied']);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/\/srv\/backup holds|key.* \/srv\/backup/);
});
