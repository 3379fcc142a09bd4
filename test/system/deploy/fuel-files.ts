// A small tree with the layout and the vocabulary of Fuel and Pharos, as a plain checkout has them.
import { join } from 'node:path';
import { folderWith } from '../../support/bake.ts';

const IMPORT = "{%- import 'net_map.j2' as nm with context %}\n";

const NET_MAP = `
{%- set config = conf.idf.net_config %}
{%- set net_admin = '%s/%s' % (config.admin.network, config.admin.mask) %}
{%- set net_mgmt = '%s/%s' % (config.mgmt.network, config.mgmt.mask) %}
{%- set hosts = {
  net_admin: ['opnfv_infra_config_pxe_admin_address', 'spare', 'opnfv_openstack_control_node01_pxe_admin_address'],
  net_mgmt: ['opnfv_infra_config_address', 'opnfv_openstack_control_node01_address']} %}
{%- set start_ip = {net_admin: 1} %}
{%- set first = config.mgmt['ip-range'].split('-')[0] %}
{%- do start_ip.update({net_mgmt: net_mgmt | ipnet_range_size(net_mgmt | ipnet_hostmin, first)}) %}`;

const SCENARIO = `${IMPORT}---
cluster: {domain: small.local, states: [greet, cloud]}
virtual:
  nodes: {control: [ctl01], compute: [cmp001, cmp002]}
  ctl01:
    disks: 10G
    ram: {{ (conf.nodes[0].node.memory | storage_size_num | float / 1000000) | int }}`;

const CONFIG_CLASS = `${IMPORT}
parameters:
  _param: {cluster_domain: {{ conf.cluster.domain }}, role: control}
  reclass:
    storage:
      node:
{%- for name, index in [('ctl01', 12), ('cmp001', 13)] %}
        {{ name }}:
          name: {{ name }}
          domain: \${_param:cluster_domain}
          classes: [cluster.small.node]
          params:
            single_address: {{ nm.net_mgmt | ipnet_hostaddr(index) }}
            cpu_mask: '"0x6"'
{%- endfor %}`;

const NODE_CLASS = `${IMPORT}
classes: [service.absent.single, system.linux.baseline, cluster.all-mcp-arch-common.opnfv.pod_config]
parameters:
  _param: {kind: mask, mgmt_mask: {{ nm.net_mgmt | ipnet_netmask }}}
  app:
    bind: \${_param:single_address}
    nested: \${_param:mgmt_\${_param:kind}}
    host: \${linux:network:fqdn}
    scenario: {{ conf.MCP_DEPLOY_SCENARIO }}`;

const BASELINE = `
parameters:
  linux:
    system:
      package: {withdrawn-package: {version: latest}}
      user: {operator1: {enabled: true, name: operator1, home: /home/operator1}}`;

const SOURCE = '#!/bin/bash -e\nsource "$(dirname "${BASH_SOURCE[0]}")/../../scripts/xdf_data.sh"\n';
const POD = `nodes:\n${'- node: {type: virtual, arch: x86_64, memory: 1.5GB}\n'.repeat(4)}`;
const ADMIN = 'admin: {network: 192.168.77.0, mask: 24}';
const MGMT = 'mgmt: {network: 172.16.77.0, mask: 24, ip-range: 172.16.77.10-172.16.77.99}';

export const FUEL_NODES = [
  { id: 'cfg01.small.local', addresses: { admin: '192.168.77.2', mgmt: '172.16.77.11' } },
  { id: 'ctl01.small.local', addresses: { admin: '192.168.77.4', mgmt: '172.16.77.12' } },
  { id: 'cmp001.small.local', addresses: { admin: '192.168.77.5', mgmt: '172.16.77.13' } },
];

export function fuelFiles() {
  const root = folderWith({
    'fuel/mcp/config/scenario/os-small-noha.yaml.j2': SCENARIO,
    'fuel/mcp/config/scenario/broken.yaml.j2': '---\ncluster: {}\n{{ conf.nothing.here }}',
    'fuel/mcp/config/scenario/defaults.yaml.j2':
      '{{ conf.MCP_JUMP_ARCH }}: {default: {vcpus: 64, ram: 2048, cluster: {states: [virtual_init]}}}',
    'fuel/mcp/config/states/greet': `${SOURCE}salt -I app:bind cmd.run "echo $greeting > /root/greeting"\n`,
    'fuel/mcp/config/states/cloud': `${SOURCE}salt '*' state.sls nova.compute,glance || true\n`,
    'fuel/mcp/scripts/xdf_data.sh.j2': 'greeting={{ conf.nodes[0].node.arch | dpkg_arch }}',
    'fuel/mcp/reclass/nodes/cfg01.small.local.yml': 'classes: [cluster.small.config]',
    'fuel/mcp/reclass/classes/cluster/small/config.yml.j2': CONFIG_CLASS,
    'fuel/mcp/reclass/classes/cluster/small/node.yml.j2': NODE_CLASS,
    'system/linux/baseline.yml': BASELINE,
    'pharos/config/installers/fuel/net_map.j2': NET_MAP,
    'pharos/config/installers/fuel/net_macros.j2': '',
    // The password is also the name of a formula that a stage lacks, which must be named all the same.
    'pharos/config/installers/fuel/pod_config.yml.j2':
      'parameters: {password: glance, machines: {{ conf.nodes | length }}}',
    ...Object.fromEntries(
      Object.entries({
        good: `{net_config: {${ADMIN}, ${MGMT}}, fuel: {network: {}}}`,
        'no-fuel': `{net_config: {${ADMIN}, ${MGMT}}}`,
        'no-admin': `{net_config: {${MGMT}}, fuel: {network: {}}}`,
        'no-networks': '{fuel: {network: {}}}',
      }).flatMap(([pod, idf]) => [
        [`pharos/labs/lab/${pod}.yaml`, POD],
        [`pharos/labs/lab/idf-${pod}.yaml`, `idf: ${idf}`],
      ]),
    ),
  });
  const deployArgs = ({ base = join(root, 'pharos'), pod = 'good', scenario = 'os-small-noha' } = {}) => [
    'deploy',
    '--fuel',
    join(root, 'fuel'),
    '-b',
    base,
    '-l',
    'lab',
    '-p',
    pod,
    '-s',
    scenario,
  ];
  return { root, deployArgs };
}
