import { afterAll, beforeAll, expect, test } from 'vitest';
import { bakeOk, folderWith } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';

const SCENARIO = 'os-control-noha';
const project = folderWith();

let dockerd: Dockerd;
let progress: string;
beforeAll(async () => {
  // This daemon has no way out, so the stages must make do with what the images hold.
  dockerd = await startDockerd();
  progress = (await bakeOk(project, ['deploy', '-s', SCENARIO], dockerd.env)).stderr;
}, 30 * 60_000);
afterAll(() => dockerd?.stop());

const on = async (node: string, script: string) =>
  (await bakeOk(project, ['exec', SCENARIO, node, '--', 'sh', '-ec', script], dockerd.env)).stdout;

test("the scenario's own tests get a token, and an image back from Glance", () => {
  expect(progress).toMatch(/Keystone issues a token through HAProxy.*done/);
  expect(progress).toMatch(/an image comes back from Glance as it was uploaded.*done/);
});

test('every endpoint is on HAProxy, and the catalog is in PostgreSQL', async () => {
  const urls = await on('dbs01', `su postgres -c "psql -Atc 'SELECT DISTINCT url FROM endpoint ORDER BY 1' keystone"`);
  expect(urls).toBe('http://10.167.4.10:5000/v3\nhttp://10.167.4.10:9292');
});

test('the upload went through Glance, RabbitMQ and memcached', async () => {
  const images = await on('dbs01', `su postgres -c "psql -Atc 'SELECT DISTINCT name, size FROM images' glance"`);
  expect(images).toContain('round-trip|4000000');
  expect(await on('msg01', 'rabbitmqctl -q list_queues')).toMatch(/^notifications\.info\s+[1-9]/m);
  const stats = 'exec 3<>/dev/tcp/10.167.4.41/11211; printf "stats\\r\\nquit\\r\\n" >&3; cat <&3';
  expect(await on('msg01', `bash -c '${stats}'`)).toMatch(/STAT get_hits [1-9]/);
});

test('the generated password is not shown', async () => {
  const password = /password: (\w{32})$/m.exec(await on('ctl01', 'cat /etc/openstack/clouds.yaml'))?.[1];
  expect(password).toBeDefined();
  expect(progress).not.toContain(password);
});

test('on a live node, postgres runs as a service, converges, and restarts for a new setting', async () => {
  const apply = async (options: string) => {
    const { local } = JSON.parse(await on('dbs01', `salt-call --out=json state.apply postgres ${options}`));
    const states: { __id__: string; changes: object }[] = Object.values(local);
    return states.filter(({ changes }) => Object.keys(changes).length > 0).map((state) => state.__id__);
  };
  expect(await apply('')).toEqual([]);
  const changed = await apply(`pillar='{postgres: {postgresconf: {max_connections: 77}}}'`);
  expect(changed).toEqual(['postgres-settings', 'postgres-running']);
  const check = `systemctl is-active postgresql@15-main; su postgres -c "psql -Atc 'SHOW max_connections'"`;
  expect(await on('dbs01', check)).toBe('active\n77');
});
