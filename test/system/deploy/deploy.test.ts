// One daemon for all, so that the images are loaded once. The tests of each group follow one another.
import { readFileSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { bake, bakeOk, folderWith, sharedHome, writeFiles } from '../../support/bake.ts';
import { startDockerd, type Dockerd } from '../../support/dockerd.ts';
import { FUEL_NODES, fuelFiles } from './fuel-files.ts';

let dockerd: Dockerd;
beforeAll(async () => {
  dockerd = await startDockerd();
});
afterAll(() => dockerd?.stop());

async function docker(...args: string[]) {
  return String((await dockerd.docker(args)).stdout);
}

function commands(project: string, scenario: string) {
  const ok = async (...args: string[]) => (await bakeOk(project, args, dockerd.env)).stdout;
  return {
    ok,
    run: (...args: string[]) => bake(project, args, dockerd.env),
    json: async (...args: string[]) => JSON.parse(await ok(...args, '--json')),
    on: (node: string, script: string) => ok('exec', scenario, node, '--', 'sh', '-c', script),
  };
}

describe('minimal', () => {
  const project = folderWith();
  const { ok, run, json, on } = commands(project, 'minimal');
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

const SITE = `
cluster:
  domain: site.local
  states: [app, scripted]
  passwords: [app]
  pillar_roots: [../pillar]
  pillar: {app: {mode: 0644, text: "{{ no jinja }}"}}
virtual:
  nodes: {web: [web01]}
  web01: {vcpus: 999, ram: 1024, grains: {roles: [web]}, ports: ["18080:8080"]}
stages:
  app:
    - {target: "I@app:enabled:true and G@roles:web and G@rack:r7", sls: [app]}
    - {target: "web*", run: "A=1 test -e /tried || { touch /tried; exit 1; }", attempts: 2}
tests:
  - {name: serves, node: web01, run: systemctl is-active app, stdout: active}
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

describe("a project's scenario", () => {
  const project = folderWith({
    'scenarios/site.yaml': SITE,
    'scenarios/site/scripted':
      "second() { test -e /once || ! touch /once; }\nwait_for 2 second\nsalt 'web*' -t 60 file.touch /scripted",
    'pillar/top.sls': "base: {'web*': [app]}",
    'linked.sls': 'app: {enabled: true, text: hidden, id: {{ grains.id }}}',
    'states/_grains/rack.py': "def rack():\n    return {'rack': 'r7'}",
    'states/app/init.sls': `${APP}\ninclude: [.leak]`,
    'states/app/leak.sls': 'leak:\n  cmd.run:\n    - name: echo {{ pillar.deployment.passwords.app }} >&2; false',
  });
  symlinkSync('../linked.sls', join(project, 'pillar/app.sls'));
  const { ok, run, json, on } = commands(project, 'site');
  const served = async () => JSON.parse(await on('web01', 'cat /etc/app.json'));
  afterAll(() => ok('destroy', 'site'));

  it('names a failed state and its node, hides passwords, and stays up', async () => {
    const { exitCode, stdout, stderr } = await run('deploy', '-s', 'site', '--json');
    expect(stderr).toMatch(/stage app failed on web01.site.local: sls app: state leak \(cmd.run, in app.leak\) failed/);
    expect(stderr).toContain('deploy with -f.');
    expect(exitCode).toBe(1);
    const { app, deployment } = await served();
    expect(app).toEqual({ enabled: true, id: 'web01.site.local', mode: 644, text: '{{ no jinja }}' });
    expect(deployment.nodes.web01).toMatchObject(JSON.parse(stdout).nodes[1].addresses);
    expect(deployment.passwords.app).toMatch(/^\w{32}$/);
    expect(stdout + stderr + (await ok('logs', 'site'))).not.toContain(deployment.passwords.app);
  });

  it('resumes with the mended states, retries, and runs the script and the tests', async () => {
    const before = await served();
    writeFiles(project, { 'states/app/init.sls': APP });
    rmSync(join(project, 'states/app/leak.sls'));
    const report = await json('deploy', '-s', 'site', '-f');
    expect(report).toMatchObject({ stages: ['app', 'scripted'], changed: 0, tests: [{ name: 'serves' }] });
    expect(report.results.find(({ action }) => action.startsWith('run'))).toMatchObject({ attempts: 2 });
    expect(await served()).toEqual(before);
    expect(await on('web01', 'ls /scripted')).toBe('/scripted');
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
});

describe("a scenario of Fuel's", () => {
  const { root, deployArgs } = fuelFiles();
  const { ok, run, json, on } = commands(root, 'os-small-noha');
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
