// One daemon for all, so that the images are loaded once. The tests of each group follow one another.
import { copyFileSync, readFileSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { bake, command, folderWith, sharedHome, writeFiles } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { commands } from './commands.ts';
import { FUEL_NODES, fuelFiles } from './fuel-files.ts';

let dockerd: Dockerd;
beforeAll(async () => {
  dockerd = await startDockerd();
});
afterAll(() => dockerd?.stop());

async function docker(...args: string[]) {
  return String((await dockerd.docker(args)).stdout);
}

const PATIENCE = { timeout: 120_000, interval: 100 };

describe('minimal', () => {
  const project = folderWith();
  const { ok, run, json, on } = commands(() => dockerd, project, 'minimal');
  const ids = ['cfg01.minimal.local', 'ctl01.minimal.local', 'cmp001.minimal.local'];

  it('deploys as planned, and every node answers', async () => {
    const plan = await json('deploy', '-s', 'minimal', '--dry-run');
    expect(await docker('ps', '-aq')).toBe('');
    const report = await json('deploy', '-s', 'minimal', '--junit', 'report.xml');
    expect(report).toMatchObject({ ...plan, outcome: 'done', stages: ['virtual_init', 'verify'] });
    expect(report.tests).toHaveLength(2);
    expect(readFileSync(join(project, 'report.xml'), 'utf8')).toContain('cmp001.minimal.local: sls virtual_init');

    const answers = JSON.parse(await on('cfg01', "salt '*' grains.get ipv4 --static --out json -t 60"));
    for (const { id, addresses } of plan.nodes)
      expect(answers[id]).toEqual(expect.arrayContaining(Object.values(addresses)));
    expect(await json('status', 'minimal')).toMatchObject({
      nodes: ids.map((id) => ({ id, state: 'running' })),
      outcomes: { virtual_init: 'done', verify: 'done' },
    });
  });

  it('has no way out, no published port and no privileges', async () => {
    const networks = ['bake-minimal-admin', 'bake-minimal-mgmt'];
    expect(await docker('network', 'inspect', '-f', '{{.Internal}}', ...networks)).toBe('true\ntrue');
    for (const { HostConfig, NetworkSettings } of JSON.parse(
      await docker('inspect', 'bake-minimal-cfg01', 'bake-minimal-ctl01'),
    )) {
      expect(HostConfig).toMatchObject({ Privileged: false, CapAdd: null, Binds: null });
      expect(Object.keys(NetworkSettings.Networks)).toEqual(networks);
      expect(Object.values(NetworkSettings.Ports).filter(Boolean)).toEqual([]);
    }
  });

  it('converges with no changes, in the same containers', async () => {
    const containers = () =>
      docker('inspect', '-f', '{{.Id}} {{.State.StartedAt}}', 'bake-minimal-cfg01', 'bake-minimal-ctl01');
    const before = await containers();
    expect(await json('deploy', '-s', 'minimal')).toMatchObject({ outcome: 'done', changed: 0 });
    expect(await containers()).toBe(before);
  });

  it("survives the master's restart", async () => {
    await docker('restart', 'bake-minimal-cfg01');
    const { results } = await json('deploy', '-s', 'minimal', '-f');
    const verified = results.filter(({ stage }) => stage === 'verify').map(({ node }) => node);
    expect(verified.sort()).toEqual(ids.slice(1).sort());
  });

  it("passes on a command's output and status, and shows logs", async () => {
    const result = await run('exec', 'minimal', 'ctl01', '--', 'sh', '-c', 'hostname -f; echo oh >&2; exit 7');
    expect(result).toMatchObject({ exitCode: 7, stdout: 'ctl01.minimal.local', stderr: 'oh' });
    expect((await run('exec', 'minimal', 'ctl1', '--', 'true')).stderr).toContain('Did you mean "ctl01"');
    expect(await ok('logs', 'minimal')).toMatch(/^cfg01.minimal.local \| .*salt-master/m);
  });

  it('opens a shell on a terminal, at its size', async () => {
    const env = { ...dockerd.env, BAKE_HOME: sharedHome, NODE: process.execPath, BAKE: command, TERM: 'xterm' };
    const line = 'stty cols 91 rows 37; "$NODE" "$BAKE" exec minimal ctl01';
    const running = execa('script', ['-qefc', line, '/dev/null'], { env, reject: false });
    let screen = '';
    running.stdout.on('data', (data) => (screen += data));
    await vi.waitFor(() => expect(screen).toContain('root@ctl01'), PATIENCE);
    running.stdin.write('for i in {1..600}; do [ "$(stty size)" = "37 91" ] && exit 5; sleep 0.1; done; exit\n');
    expect((await running).exitCode).toBe(5);
  });

  it('follows a log until it is interrupted', async () => {
    const following = run('logs', 'minimal', 'cmp001', '-f');
    let shown = '';
    following.stdout.on('data', (data) => (shown += data));
    try {
      await vi.waitFor(() => expect(shown).toContain('salt-minion.service: started'), PATIENCE);
      await on('cmp001', 'echo a later line > /proc/1/fd/1');
      await vi.waitFor(() => expect(shown).toContain('a later line'), PATIENCE);
    } finally {
      following.kill('SIGINT');
    }
    expect((await following).exitCode).toBe(130);
  });

  it('fails the stage by the name of a stopped node, and collects its logs', async () => {
    await docker('kill', 'bake-minimal-cmp001');
    const { exitCode, stderr } = await run(
      'deploy',
      '-s',
      'minimal',
      '-f',
      '-L',
      'logs.tar.gz',
      '--report',
      'report.json',
    );
    expect(stderr).toMatch(/stage verify failed on cmp001.minimal.local: .*not running/);
    expect(stderr).not.toContain('failed on ctl01');
    expect(exitCode).toBe(1);
    expect(JSON.parse(readFileSync(join(project, 'report.json'), 'utf8')).outcome).toBe('failed');
    expect((await json('status', 'minimal')).nodes.map(({ state }) => state)).toEqual(['running', 'running', 'exited']);
    const { stdout } = await execa('tar', ['-tzf', join(project, 'logs.tar.gz')]);
    expect(stdout.split('\n')).toEqual(expect.arrayContaining(ids.map((id) => `${id}/container.log`)));
  });

  it('keeps its keys when the master is replaced, and starts the stopped node', async () => {
    const keys = () => on('cfg01', 'cat /etc/salt/pki/master/master.pub /etc/salt/pki/master/minions/*');
    const before = await keys();
    await docker('rm', '-f', 'bake-minimal-cfg01');
    const { results } = await json('deploy', '-s', 'minimal', '-e');
    expect(results.filter(({ action }) => action === 'answer')).toHaveLength(3);
    expect(await keys()).toBe(before);
  });

  it("is not taken over by another project's scenario of that name", async () => {
    const other = folderWith({ 'scenarios/minimal.yaml': 'cluster: {domain: x.local}\nvirtual: {nodes: {}}' });
    const { exitCode, stderr } = await bake(other, ['deploy', '-s', 'minimal'], dockerd.env);
    expect(stderr).toContain('already deployed');
    expect(exitCode).toBe(2);
  });

  it('leaves nothing after destroy, and spares what only has its name', async () => {
    const record = await docker('inspect', '-f', '{{index .Config.Labels "bake.deployment"}}', 'bake-minimal-ctl01');
    expect(readdirSync(join(sharedHome, 'deployments'))).toContain(`${record}.json`);
    await docker('network', 'create', 'bake-minimal-foreign');
    await ok('destroy', 'minimal');
    expect(await docker('ps', '-aq')).toBe('');
    expect(await docker('volume', 'ls', '-q')).toBe('');
    expect(await docker('network', 'ls', '-f', 'type=custom', '--format', '{{.Name}}')).toBe('bake-minimal-foreign');
    expect(readdirSync(join(sharedHome, 'deployments'))).not.toContain(`${record}.json`);
    expect((await run('status', 'minimal')).exitCode).toBe(2);
  });
});

// What 0.1.0 wrote for `minimal`: its record, whose keys serve nothing else, and its labels.
describe('a deployment of release 0.1.0', () => {
  const { ok, json, on } = commands(() => dockerd, folderWith(), 'minimal');
  const fixture = (name: string) => fileURLToPath(new URL(`release-0.1/${name}.json`, import.meta.url));
  const [record, parts] = ['record', 'parts'].map((name) => JSON.parse(readFileSync(fixture(name), 'utf8')));

  beforeAll(async () => {
    copyFileSync(fixture('record'), join(sharedHome, 'deployments', `${record.id}.json`));
    const labels = (part: string, spec: string) =>
      Object.entries({ scenario: 'minimal', deployment: record.id, part, spec }).map(
        ([name, value]) => `--label=bake.${name}=${value}`,
      );
    for (const { part, spec, subnet } of parts.networks) {
      await docker(
        'network',
        'create',
        '--internal',
        `--subnet=${subnet}`,
        ...labels(part, spec),
        `bake-minimal-${part}`,
      );
    }
    const [image] = (await docker('images', '-q')).split('\n');
    for (const { part, spec } of parts.containers) {
      const name = `--name=bake-minimal-${part.split('.')[0]}`;
      await docker(
        'run',
        '-d',
        name,
        '--network=bake-minimal-admin',
        ...labels(part, spec),
        '--entrypoint=sleep',
        image,
        '1h',
      );
    }
  });

  it('shows its status', async () => {
    const nodes = record.plan.nodes.map((node: object) => ({ ...node, state: 'running' }));
    expect(await json('status', 'minimal')).toEqual({ ...record.plan, nodes, outcomes: record.outcomes });
  });

  it('keeps its keys when -E replaces the nodes, and -e -e runs only virtual_init', async () => {
    expect(await json('deploy', '-s', 'minimal', '-e')).toMatchObject({ outcome: 'done', nodes: record.plan.nodes });
    await on('ctl01', 'touch /before');
    const report = await json('deploy', '-s', 'minimal', '-E', '-e', '-e');
    expect(report).toMatchObject({ stages: ['virtual_init'], tests: [] });
    const steps = report.results.filter(({ node }) => node.startsWith('ctl01')).map(({ action }) => action);
    expect(steps).toEqual(['answer', 'refresh pillar', 'sync modules', 'sls virtual_init', 'answer again']);
    expect(await on('ctl01', 'test ! -e /before && cat /etc/salt/pki/minion/minion.pem')).toBe(
      record.minionKeys['ctl01.minimal.local'].privateKey.trim(),
    );
    expect(await on('cfg01', 'cat /etc/salt/pki/master/master.pem')).toBe(record.masterKey.privateKey.trim());
  });

  it('is destroyed', async () => {
    expect(await ok('destroy', 'minimal')).toBe('removed 3 nodes and 2 networks');
    expect(readdirSync(join(sharedHome, 'deployments'))).not.toContain(`${record.id}.json`);
  });
});

const SITE = `
cluster:
  domain: site.local
  states: [app, scripted]
  passwords: [app]
  pillar_roots: [../pillar]
  pillar: {app: {mode: 0644, text: "{{ no jinja }}"}, db: {password: "inline 'one'"}}
virtual:
  nodes: {web: [web01]}
  web01: {vcpus: 999, ram: 1024, grains: {roles: [web]}, ports: ["18080:8080"]}
stages:
  app:
    - {target: "I@app:rack:r7 and G@roles:web and G@rack:r7", sls: [app]}
    - {target: "web*", run: "A=1 test -e /tried || { touch /tried; exit 1; }", attempts: 2}
tests:
  - {name: serves, node: web01, run: systemctl is-active app, stdout: active}
  - {name: matches a password, node: web01, run: echo from-a-pillar-root, stdout: from-a-pillar-root}
`;

const APP = `
/etc/app.json:
  file.serialize:
    - serializer: json
    - dataset: {{ {'app': pillar.app, 'deployment': pillar.deployment} | json }}
/etc/systemd/system/app.service:
  file.managed:
    - contents: "[Service]\\nExecStart=/usr/bin/python3 -m http.server -d /etc 8080"
app:
  service.running: []
`;

const LEAK = `
{% set secrets = [pillar.deployment.passwords.app, pillar.db.password, pillar.api_token] | join(' ') %}
echo "{{ secrets }}" > /proc/1/fd/1: cmd.run
leak:
  cmd.run:
    - name: echo "{{ secrets }}" >&2; false
`;

describe("a project's scenario", () => {
  const project = folderWith({
    'scenarios/site.yaml': SITE,
    'scenarios/site/scripted':
      "second() { test -e /once || ! touch /once; }\nwait_for 2 second\nsalt 'web*' -t 60 file.touch /scripted$CI_DEBUG\necho from-a-pillar-root",
    'pillar/top.sls': "base: {'web*': [app]}",
    'linked.sls':
      "app: {rack: {{ grains.get('rack') }}, text: hidden, id: {{ grains.id }}}\napi_token: from-a-pillar-root",
    'states/_grains/rack.py': "def rack():\n    return {'rack': 'r7'}",
    'states/app/init.sls': `${APP}\ninclude: [.leak]`,
    'states/app/leak.sls': LEAK,
  });
  symlinkSync('../linked.sls', join(project, 'pillar/app.sls'));
  const { ok, run, on } = commands(() => dockerd, project, 'site');
  const served = async () => JSON.parse(await on('web01', 'cat /etc/app.json'));
  afterAll(() => ok('destroy', 'site'));

  it('names a failed state and its node, hides passwords, and stays up', async () => {
    const { exitCode, stdout, stderr } = await run('deploy', '-s', 'site', '--json');
    expect(stderr).toMatch(/stage app failed on web01.site.local: sls app: state leak \(cmd.run, in app.leak\) failed/);
    expect(stderr).toContain('deploy with -f.');
    expect(exitCode).toBe(1);
    const { app, deployment } = await served();
    expect(app).toEqual({ rack: 'r7', id: 'web01.site.local', mode: 644, text: '{{ no jinja }}' });
    expect(deployment.nodes.web01).toMatchObject(JSON.parse(stdout).nodes[1].addresses);
    expect(deployment.passwords.app).toMatch(/^\w{32}$/);
    for (const output of [stdout, stderr, await ok('logs', 'site')]) {
      expect(output).toContain('*** *** ***');
      expect(output).not.toMatch(new RegExp(`${deployment.passwords.app}|inline.*one|from-a-pillar-root`));
    }
  });

  it('resumes with the mended states, retries, and runs the script and the tests', async () => {
    const before = await served();
    writeFiles(project, { 'states/app/init.sls': APP });
    rmSync(join(project, 'states/app/leak.sls'));
    const { stdout, stderr } = await run('deploy', '-s', 'site', '-f', '-D', '--json');
    const report = JSON.parse(stdout);
    const tests = [{ name: 'serves' }, { stdout: '***\n' }];
    expect(report).toMatchObject({ outcome: 'done', stages: ['app', 'scripted'], changed: 0, tests });
    expect(stdout + stderr).not.toContain('from-a-pillar-root');
    expect(report.results.find(({ action }) => action.startsWith('run'))).toMatchObject({ attempts: 2 });
    expect(await served()).toEqual(before);
    expect(await on('web01', 'ls /scripted*')).toBe('/scripted1');
    expect(await on('cfg01', 'ls /srv/salt/app')).toBe('init.sls');
    const get = "fetch('http://127.0.0.1:18080/app.json').then((answer) => answer.text()).then(console.log)";
    expect(JSON.parse(String((await dockerd.inNetwork([process.execPath, '-e', get])).stdout))).toEqual(before);
  });

  it('fails an action at its deadline, and a target that matches no node', async () => {
    const actions =
      '  app:\n    - [{target: "web*", sls: [slow], timeout: 3s}, {target: "G@roles:none", run: "true"}]\ntests:';
    writeFiles(project, {
      'scenarios/site.yaml': SITE.replace(/ {2}app:\n[^]*tests:/, actions),
      'states/slow.sls': 'sleep 600: cmd.run',
    });
    const { exitCode, stderr } = await run('deploy', '-s', 'site', '-f');
    expect(stderr).toContain('failed on web01.site.local: sls slow: did not finish within 3 s');
    expect(stderr).toContain('the target "G@roles:none" matches no node');
    expect(exitCode).toBe(1);
  });

  it('does not quote a pillar file that fails to render', async () => {
    writeFiles(project, { 'linked.sls': 'password: never-seen-before\nbroken: {{ absent.value }}' });
    const { stderr } = await run('deploy', '-s', 'site', '-e', '-e');
    expect(stderr).toMatch(/Pillar failed to render[^]*absent/);
    expect(stderr).not.toContain('never-seen-before');
  });
});

describe("a scenario of Fuel's", () => {
  const { root, deployArgs } = fuelFiles();
  const { ok, run, json, on } = commands(() => dockerd, root, 'os-small-noha');
  afterAll(() => ok('destroy', 'os-small-noha'));

  it('runs virtual_init and its scripts, up to a stage whose formulas are missing', async () => {
    const { exitCode, stderr } = await run(...deployArgs(), '--system-model', 'system');
    expect(stderr).toMatch(/stage cloud failed on cfg01.small.local: .*does not have: glance, nova/);
    expect(exitCode).toBe(1);
    expect(await json('status', 'os-small-noha')).toMatchObject({
      nodes: FUEL_NODES,
      outcomes: { virtual_init: 'done', greet: 'done', cloud: 'failed' },
    });
    expect(await on('cmp001', 'cat /root/greeting; ls -d ~operator1')).toBe('amd64\n/home/operator1');
    expect(await docker('inspect', '-f', '{{.HostConfig.Memory}}', 'bake-os-small-noha-ctl01')).toBe(
      String(1500 << 20),
    );
  });

  it('gives a node the pillar that reclass gives', async () => {
    const { local: pillar } = JSON.parse(await on('ctl01', 'salt-call pillar.items unmask=True --out json'));
    const reclass = '/opt/salt/bin/python -c "from reclass.cli import main; main()" -n ctl01.small.local -o json';
    const { parameters } = JSON.parse(await on('cfg01', `cd /srv/reclass && ${reclass}`));
    expect(pillar).toEqual({ ...parameters, __reclass__: expect.anything() });
    expect(pillar).toMatchObject({
      machines: 4,
      _param: { cpu_mask: '0x6' },
      app: { bind: '172.16.77.12', nested: '255.255.255.0', host: 'ctl01.small.local', scenario: 'os-small-noha' },
    });
  });
});
