import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stateFiles } from '../../../src/deploy/cluster/served.ts';
import { containerSpec, networkSpecs } from '../../../src/deploy/cluster/specs.ts';
import { listScenarios, loadScenario } from '../../../src/deploy/scenario/load.ts';
import { packageRoot } from '../../../src/package.ts';
import { folderWith } from '../../support/bake.ts';

const HEAD = 'cluster: {domain: lab.local}\n';
const NODES = 'virtual: {nodes: {all: [a, b]}}\n';
const DESCRIBED = `cluster: {domain: lab.local, pod: pod.yaml, installer: idf.yaml}\n${NODES}`;

function load(scenario: string, others: Record<string, string> = {}) {
  const files = Object.entries({ 'lab.yaml': scenario, ...others }).map(([name, text]) => [`scenarios/${name}`, text]);
  return loadScenario(folderWith(Object.fromEntries(files)), 'lab');
}

function descriptors(address: string, mgmt = '10.1.1.0, mask: 24') {
  return {
    'idf.yaml': `idf:
  net_config:
    admin: {network: 10.1.0.0, mask: 24}
    mgmt: {interface: 1, network: ${mgmt}}`,
    'pod.yaml': `nodes:\n- {name: b, interfaces: [{}, {address: ${address}}]}`,
  };
}

describe('a scenario', () => {
  it.each(listScenarios(packageRoot))('%s, which ships, loads', (name) => {
    const { nodes, stages } = loadScenario(folderWith(), name);
    expect([nodes[0].name, stages[0]?.name]).toEqual(['cfg01', 'virtual_init']);
  });

  it("takes the pod's addresses, and assigns the others around them", () => {
    expect(load(DESCRIBED, descriptors('10.1.1.10')).nodes.map(({ id, addresses }) => [id, addresses])).toEqual([
      ['cfg01.lab.local', { admin: '10.1.0.2', mgmt: '10.1.1.2' }],
      ['a.lab.local', { admin: '10.1.0.10', mgmt: '10.1.1.11' }],
      ['b.lab.local', { admin: '10.1.0.11', mgmt: '10.1.1.10' }],
    ]);
  });

  it('runs virtual_init first and once, and finds scripts', () => {
    const cluster = 'cluster: {domain: lab.local, states: [one, virtual_init, two]}\n';
    const stages =
      'stages: {one: [[{target: a*, sls: [x]}, {target: b*, run: "true"}], {target: "*", highstate: true}]}';
    expect(load(cluster + NODES + stages, { 'lab/two': 'true' }).stages).toMatchObject([
      { name: 'virtual_init' },
      { groups: [[{ function: 'state.sls' }, { function: 'cmd.run_all' }], [{ function: 'state.highstate' }]] },
      { name: 'two', kind: 'script' },
    ]);
  });

  it('says which settings have no effect', () => {
    const { notes } = load(`${HEAD}virtual: {nodes: {all: [a, b]}, a: {disks: 10G}, b: {disks: 1G, numa: {}}}`);
    expect(notes).toEqual(['disks has no effect on a container (a, b)', 'numa has no effect on a container (b)']);
  });

  it.each([
    [`${HEAD}virtual: {nodes: {all: [a, a]}}`, /lab.yaml:2:28: a is listed twice/],
    [`${HEAD}virtual: {nodes: {all: [cfg01]}}`, /:2:25: cfg01 is the master/],
    [`${HEAD}virtual: {nodes: {all: ["a b"]}}`, /:2:25: .*host name/],
    [`${HEAD}virtual: {nodes: {all: [${'a'.repeat(60)}]}}`, /:2:25: .*over 64 characters/],
    [`${HEAD}virtual: {nodes: {all: [a]}, b: {}}`, /:2:\d+: there is no node "b"/],
    [`${HEAD}virtual: {nodes: {all: [a]}, a: {vcpu: 1}}`, /:2:34: .*vcpu/],
    [`${HEAD}virtual: {nodes: {all: [a]}, a: {ports: [http]}}`, /:2:42: .*port/],
    [`${HEAD}${NODES}stages: {s: [{target: a, sls: [x], run: y}]}`, /:3:14: .*one of/],
    [`${HEAD}${NODES}stages: {virtual_init: []}`, /:3:\d+: virtual_init is built in/],
    [`${HEAD}${NODES}tests: [{name: t, run: x, node: c}]`, /:3:33: there is no node "c"/],
    [`cluster: {domain: lab.local, states: [gone]}\n${NODES}`, /:1:39: there is no stage "gone"/],
    [`cluster: {domain: lab.local, model: gone}\n${NODES}`, /:1:37: .*does not exist/],
    [`cluster: {domain: "a\\nb"}\n${NODES}`, /:1:19: .*domain/],
  ])('is refused at the place of the mistake: %#', (scenario, message) => {
    expect(() => load(scenario)).toThrow(message);
  });

  it.each([
    [descriptors('10.9.9.9'), /pod.yaml:2:\d+: 10.9.9.9 is not a host address of mgmt/],
    [descriptors('10.1.1.1'), /not a host address/],
    [descriptors('10.1.1.5', '10.1.1.7, mask: 24'), /idf.yaml:4:\d+: 10.1.1.7\/24 does not start a network/],
    [descriptors('10.1.1.5', '10.1.0.0, mask: 16'), /mgmt overlaps admin/],
  ])('is refused for a wrong descriptor: %#', (files, message) => {
    expect(() => load(DESCRIBED, files)).toThrow(message);
  });

  it('is refused when a network is full', () => {
    const scenario = DESCRIBED.replace('a, b', 'a, b, c, d, e');
    expect(() => load(scenario, descriptors('10.1.1.6', '10.1.1.0, mask: 29'))).toThrow(/no address left for e/);
  });
});

describe("a node's container", () => {
  const plan = load(`${HEAD}virtual: {nodes: {all: [a, b]}, a: {vcpus: 64, ram: 99999}, b: {ports: ["8080:80"]}}`);
  const [, limited, published] = plan.nodes.map((node) =>
    containerSpec(plan, node, { id: 'x', command: [] }, { NCPU: 2, MemTotal: 1 << 30 }),
  );

  it("has limits no higher than the machine's", () => {
    expect(limited?.options.HostConfig).toMatchObject({ NanoCpus: 2e9, Memory: 1 << 30 });
  });

  it('joins the outside network only to publish a port, which is on loopback', () => {
    expect([...networkSpecs(plan)].filter(([, { Internal }]) => !Internal).map(([name]) => name)).toEqual(['outside']);
    expect(JSON.stringify(limited)).not.toContain('outside');
    expect(published?.options.HostConfig).toMatchObject({
      NetworkMode: 'bake-lab-outside',
      PortBindings: { '80/tcp': [{ HostIp: '127.0.0.1', HostPort: '8080' }] },
    });
  });
});

describe("the master's states", () => {
  it("hide a shipped name whole, and merge the project's modules with the shipped ones", () => {
    const paths = [...stateFiles(folderWith({ 'states/postgres.sls': '', 'states/_states/own.py': '' })).keys()];
    expect(paths.filter((path) => path.startsWith('postgres'))).toEqual(['postgres.sls']);
    expect(paths).toEqual(expect.arrayContaining(['_states/own.py', '_states/pgsql.py', 'virtual_init/init.sls']));
  });

  it('refuse a cycle of links', () => {
    const project = folderWith({ 'states/app/init.sls': '' });
    symlinkSync('..', join(project, 'states/app/loop'));
    expect(() => stateFiles(project)).toThrow(/cycle/);
  });
});
