// The projects that both builders get: the same states, the same pillar, and a step or RUN for each formula.
import { appendFileSync, cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packageRoot } from '../../src/package.ts';

export interface Stage {
  /** Its pillar is in pillar/NAME.sls. */
  readonly name: string;
  /** Its folder in states/. */
  readonly formula: string;
  readonly mods: readonly string[];
  /** A stage whose pillar uses `edit` is the one that the pillar case changes. */
  readonly pillar: (edit: number) => object;
}

const range = (count: number) => Array.from({ length: count }, (_, index) => index);
/** A new value for each edit, and of another length than the last, which is the harder case for bake's cache. */
const edited = (edit: number) => 10 ** (1 + (edit % 4)) + edit;
const SERVICES = {
  web: 'nginx-light',
  queue: 'redis-server',
  cache: 'memcached',
  proxy: 'haproxy',
  shell: 'openssh-server',
};

const app: Stage = { name: 'app', formula: 'app', mods: ['app'], pillar: () => ({ app: { title: 'Shop' } }) };

export const WORKLOADS: Record<string, readonly Stage[]> = {
  postgres: [
    {
      name: 'postgres',
      formula: 'postgres',
      mods: ['postgres'],
      pillar: (edit) => ({
        postgres: {
          users: {
            shop: { password: `first-${edited(edit)}` },
            reports: { password: 'second' },
            audit: { password: 'third' },
          },
          databases: { shop: { owner: 'shop', extensions: { hstore: {} } }, reports: { owner: 'reports' } },
        },
      }),
    },
    app,
  ],
  'salt-master': [
    {
      name: 'install',
      formula: 'salt',
      mods: ['salt.install'],
      pillar: () => ({ salt: { source: { engine: 'pip' } } }),
    },
    {
      name: 'master',
      formula: 'salt',
      mods: ['salt.master', 'salt.reclass', 'salt.gitfs'],
      pillar: (edit) => ({ salt: { master: { enabled: true, source: { engine: 'pip' }, timeout: edited(edit) } } }),
    },
    app,
  ],
  site: [
    ...Object.keys(SERVICES).map((name) => ({
      name,
      formula: name,
      mods: [name],
      // The edit is to the middle one of the five.
      pillar: (edit: number) => ({
        [name]: {
          tenants: range(15).map((n) => ({ name: `t${n}`, limit: name === 'cache' && n === 0 ? edited(edit) : 100 })),
        },
      }),
    })),
    app,
  ],
  tools: [
    { name: 'tools', formula: 'tools', mods: ['tools'], pillar: (edit) => ({ tools: { jobs: edited(edit) } }) },
    app,
  ],
  'one-file': [{ ...app, pillar: (edit) => ({ app: { title: `Shop ${edit}` } }) }],
};

const APP_STATES = `
/srv/app/index.html:
  file.managed:
    - source: salt://app/index.html
    - template: jinja
    - makedirs: true
`;

const TOOLS_STATES = `
tools:
  pkg.installed:
    - pkgs: [git, curl, make, python3]
    - install_recommends: false

/etc/profile.d/make.sh:
  file.managed:
    - contents: export MAKEFLAGS=-j{{ pillar.tools.jobs }}
`;

/** 32 states. None starts its service, which salt-call could not do in a Dockerfile. */
const serviceStates = (name: string, pkg: string) => `
${name}-package:
  pkg.installed:
    - name: ${pkg}
    - install_recommends: false

${name}-user:
  user.present:
    - name: site-${name}
    - system: true

{% for tenant in pillar['${name}']['tenants'] %}
/srv/${name}/{{ tenant.name }}:
  file.directory:
    - user: site-${name}
    - makedirs: true

/etc/site/${name}/{{ tenant.name }}.conf:
  file.managed:
    - source: salt://${name}/tenant.conf
    - template: jinja
    - context: {tenant: {{ tenant | json }}}
    - makedirs: true
    - require:
        - pkg: ${name}-package
{% endfor %}
`;

export class Project {
  private edits = 0;

  constructor(
    readonly folder: string,
    readonly stages: readonly Stage[],
  ) {
    rmSync(folder, { recursive: true, force: true });
    for (const name of ['_modules', '_states', 'postgres', 'salt']) {
      cpSync(join(packageRoot, 'states', name), join(folder, 'states', name), { recursive: true });
    }
    this.write('states/app/init.sls', APP_STATES);
    this.write('states/tools/init.sls', TOOLS_STATES);
    this.write('states/app/index.html', '<h1>{{ pillar.app.title }}</h1>\n');
    for (const [name, pkg] of Object.entries(SERVICES)) {
      this.write(`states/${name}/init.sls`, serviceStates(name, pkg));
      this.write(`states/${name}/tenant.conf`, 'name {{ tenant.name }}\nlimit {{ tenant.limit }}\n');
    }
    const names = stages.map(({ name }) => name);
    this.write('pillar/top.sls', JSON.stringify({ base: { '*': [{ ignore_missing: true }, ...names] } }));
    this.writePillar();
    const steps = stages.map(({ mods }) => ({ sls_build: mods }));
    const pillarFiles = names.map((name) => `../pillar/${name}.sls`);
    this.write('images/bench.yaml', JSON.stringify({ from: 'base', pillar_files: pillarFiles, steps }));
  }

  write(name: string, text: string) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), text);
  }

  editPillar() {
    this.edits++;
    this.writePillar();
  }

  editFile() {
    appendFileSync(join(this.folder, 'states/app/index.html'), '<p>More</p>\n');
  }

  private writePillar() {
    for (const { name, pillar } of this.stages) {
      this.write(`pillar/${name}.sls`, JSON.stringify(pillar(this.edits), null, 1));
    }
  }
}
