import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bake, bakeOk, folderWith } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { anyBlobHolds, buildLayout, configOf, layerPaths } from '../../support/image.ts';

const ROLE = `o'b"r; --é`;
const DATABASE = 'shop = "a b"';
// The ligature is one that SCRAM normalises.
const PASSWORD = `pä"ss'wörd ﬁ \\ $(id) {{ x }} :x`;
// The profile rejects an emoji, so this one is used as it is.
const READER_PASSWORD = 'ﬁ😀 reader';
const DATA = '/var/lib/postgresql/15/main';

const postgres = {
  port: 5433,
  postgresconf: { max_connections: 33, 'app.motto': `it's \\ "so"` },
  acls: [['host', DATABASE, [ROLE, 'reader', 'later'], 'all']],
  users: {
    [ROLE]: { password: PASSWORD, createdb: true },
    reader: { password: READER_PASSWORD, groups: ['readers'] },
    readers: { login: false },
    doomed: {},
  },
  tablespaces: { fast: { owner: ROLE }, spare: { directory: '/srv/spare space' } },
  databases: {
    [DATABASE]: {
      owner: ROLE,
      tablespace: 'fast',
      schemas: { stock: { owner: ROLE } },
      extensions: { 'uuid-ossp': { schema: 'stock' }, hstore: null },
      seeds: ['salt://shop/rows.sql'],
      privileges: [
        { name: 'readers', object_type: 'schema', object_name: 'stock', privileges: ['usage'] },
        { name: 'readers', object_type: 'table', object_name: 'ALL', prepend: 'stock', privileges: ['select'] },
      ],
    },
    doomed: { owner: 'doomed', tablespace: 'spare' },
  },
};

const serving = { cmd: ['postgres-server'], stop_signal: 'SIGINT' };
const recipe = (from: string, pillar: object, rest: object = {}) =>
  JSON.stringify({
    from,
    pillar: { postgres: pillar },
    steps: [{ sls_build: ['postgres'] }],
    config: serving,
    ...rest,
  });

const project = folderWith({
  'states/shop/rows.sql': "CREATE TABLE stock.items (name text); INSERT INTO stock.items VALUES ('größe'), ('two');",
  'images/on-3008.yaml': recipe('base', postgres),
  'images/on-3006.yaml': recipe(
    'base',
    { ...postgres, cluster: { locale: 'en_US.UTF-8' } },
    { salt: { version: '3006' } },
  ),
  'images/child.yaml': recipe('on-3008', {
    bake_image: false,
    users: { later: { password: 'added later' }, doomed: { ensure: 'absent' } },
    tablespaces: { spare: { ensure: 'absent' } },
    databases: {
      added: { owner: 'later' },
      doomed: { ensure: 'absent' },
      [DATABASE]: {
        seeds: ['salt://shop/rows.sql'],
        extensions: { hstore: { ensure: 'absent' } },
        privileges: [{ name: 'readers', object_type: 'schema', object_name: 'stock', ensure: 'absent' }],
      },
    },
  }),
  'images/wrong.yaml': recipe('on-3008', {
    cluster: { locale: 'C' },
    users: { typo: { pasword: 'not to be shown' }, number: { password: 12345 } },
    databases: { [DATABASE]: { seeds: [{ sql: 'SELECT * FROM nowhere' }, 'salt://shop/missing.sql'] } },
  }),
});

let dockerd: Dockerd;
beforeAll(async () => {
  dockerd = await startDockerd();
});
afterAll(() => dockerd?.stop());

const buildAndLoad = (name: string) => bakeOk(project, ['build', name, '-t', `${name}:latest`, '--load'], dockerd.env);

async function start(image: string, options: string[] = []) {
  const id = (await dockerd.docker(['run', '-d', ...options, image])).stdout;
  const wait = 'for i in $(seq 300); do pg_isready -q && exit; sleep 0.2; done; exit 1';
  const ready = await dockerd.docker(['exec', id, 'sh', '-c', wait], { reject: false });
  const logs = await dockerd.docker(['logs', id]);
  expect(ready.exitCode, logs.stderr).toBe(0);
  const address = (await dockerd.docker(['inspect', '-f', '{{.NetworkSettings.IPAddress}}', id])).stdout;
  const psql = (enter: string[], user: string, password: string, query: string) => {
    const env = { PGHOST: address, PGPORT: 5433, PGDATABASE: DATABASE, PGUSER: user, PGPASSWORD: password };
    const flags = Object.entries({ ...env, PGCLIENTENCODING: 'UTF8' }).flatMap(([name, value]) => [
      '-e',
      `${name}=${value}`,
    ]);
    return dockerd.docker([...enter.slice(0, -1), ...flags, ...enter.slice(-1), 'psql', '-Atwc', query], {
      reject: false,
    });
  };
  return {
    id,
    log: logs.stderr,
    overTcp: (user: string, password: string, query: string) => psql(['exec', id], user, password, query),
    fromElsewhere: (user: string, password: string, query: string) =>
      psql(['run', '--rm', image], user, password, query),
    rows: async (query: string) => {
      const result = await psql(['exec', id], ROLE, PASSWORD, query);
      expect(result.stderr).toBe('');
      return result.stdout;
    },
  };
}

describe.each([
  ['on-3008', 'C.UTF-8'],
  ['on-3006', 'en_US.UTF-8'],
])('baked %s', (name, locale) => {
  let server: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => {
    expect((await buildAndLoad(name)).stderr).not.toContain('wörd');
    server = await start(name);
  });

  test('another container logs in over TCP and finds the rows', async () => {
    const result = await server.fromElsewhere(ROLE, PASSWORD, 'TABLE stock.items');
    expect([result.stdout, result.stderr]).toEqual(['größe\ntwo', '']);
  });

  test('has its schema, extensions, tablespace and settings', async () => {
    const found = await server.rows(`SELECT length(stock.uuid_generate_v4()::text), 'a=>1'::hstore -> 'a', spcname,
      pg_encoding_to_char(encoding), datcollate, current_setting('max_connections'), current_setting('app.motto')
      FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace WHERE datname = current_database()`);
    expect(found).toBe(`36|1|fast|UTF8|${locale}|33|it's \\ "so"`);
  });

  test('lets a role do what it was granted and no more', async () => {
    expect((await server.overTcp('reader', READER_PASSWORD, 'SELECT count(*) FROM stock.items')).stdout).toBe('2');
    expect((await server.overTcp('reader', READER_PASSWORD, 'DELETE FROM stock.items')).stderr).toContain('denied');
    expect((await server.overTcp(ROLE, 'wrong', 'SELECT 1')).stderr).toContain('password authentication failed');
    expect((await server.overTcp('postgres', '', 'SELECT 1')).stderr).toContain('no pg_hba.conf entry');
  });

  test('was shut down cleanly, and starts with no recovery', async () => {
    const script = `/usr/lib/postgresql/15/bin/pg_controldata ${DATA} && ls ${DATA}`;
    const control = await dockerd.docker(['run', '--rm', name, 'sh', '-c', script]);
    expect(control.stdout).toMatch(/cluster state: +shut down\n/);
    expect(control.stdout).not.toContain('postmaster.pid');
    expect(server.log).toContain('database system was shut down at');
    expect(server.log).not.toContain('recovery');
  });
});

test('no layer holds a clear password or a key, so there is no first-start wrapper', async () => {
  const { layout } = await buildLayout(project, 'on-3008');
  expect(await anyBlobHolds(layout, 'wörd')).toBe(false);
  expect((await configOf(layout)).config.Entrypoint ?? []).toEqual([]);
  expect((await layerPaths(layout)).filter((path) => /snakeoil\.(key|pem)$/.test(path))).toEqual([]);
});

test.each([
  ['a new volume, as postgres', () => ['--user', 'postgres', '-v', 'fresh:/var/lib/postgresql']],
  ['an empty folder', () => ['-v', `${folderWith()}:/var/lib/postgresql`]],
])('starts with its data on %s, and keeps what is added', async (_, options) => {
  const mount = options();
  const first = await start('on-3008', mount);
  await first.rows("INSERT INTO stock.items VALUES ('three')");
  await dockerd.docker(['stop', '-t', '60', first.id]);
  expect((await dockerd.docker(['wait', first.id])).stdout).toBe('0');
  const second = await start('on-3008', mount);
  expect(await second.rows('SELECT count(*) FROM stock.items')).toBe('3');
});

test('a child adds and removes through the service, and keeps the rest', async () => {
  await buildAndLoad('child');
  // The empty folder shows that the copy for new volumes is the child's too.
  const server = await start('child', ['-v', `${folderWith()}:/var/lib/postgresql`]);
  expect(server.log).not.toContain('recovery');
  expect((await server.overTcp('later', 'added later', 'SELECT current_user')).stdout).toBe('later');
  expect(await server.rows('SELECT count(*) FROM stock.items')).toBe('2');
  const names = await server.rows(`SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles
    UNION SELECT spcname FROM pg_tablespace UNION SELECT extname FROM pg_extension`);
  const wanted = ['added', 'uuid-ossp', 'doomed', 'spare', 'hstore'].filter((name) => names.split('\n').includes(name));
  expect(wanted).toEqual(['added', 'uuid-ossp']);
  expect((await server.overTcp('reader', READER_PASSWORD, 'TABLE stock.items')).stderr).toContain('denied');
});

test('wrong pillar fails with its place and what to do', async () => {
  const { exitCode, stderr } = await bake(project, ['build', 'wrong']);
  expect(exitCode).toBe(1);
  expect(stderr).toContain("postgres:users:typo: unknown key 'pasword': did you mean password?");
  expect(stderr).toContain('postgres:users:number: password must be text, not int: put it in quotes');
  expect(stderr).toContain('postgres:cluster: it was made with lc_collate C.UTF-8');
  expect(stderr).toContain('relation "nowhere" does not exist');
  expect(stderr).toContain('salt://shop/missing.sql was not found');
  expect(stderr).not.toContain('not to be shown');
});

test('the shipped image passes its own tests', async () => {
  expect((await bakeOk(folderWith(), ['test', 'postgres'])).exitCode).toBe(0);
});
