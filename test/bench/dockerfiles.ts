import type { Stage } from './workloads.ts';

/** Away from /opt/salt, so that the salt-master workload still has Salt to install. */
const SALT = '/opt/build-salt';
const CA_BUNDLE = '/usr/local/share/host-ca.pem';

export const MINION_CONFIG = JSON.stringify({
  id: 'bench',
  file_client: 'local',
  file_roots: { base: ['/build/states'] },
  pillar_roots: { base: ['/build/pillar'] },
  enable_fqdns_grains: false,
  state_output: 'terse',
});

/** bake's base and bake's pinned Salt, compiled, with the apt settings of Docker's own Debian images. */
export const BASE_DOCKERFILE = `
FROM bench-debian
COPY host-ca.pem ${CA_BUNDLE}
ENV PIP_CERT=${CA_BUNDLE} LANG=C.UTF-8
RUN echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/speedup \\
 && printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d && chmod 755 /usr/sbin/policy-rc.d \\
 && apt-get update && apt-get install -y --no-install-recommends python3-venv \\
 && apt-get clean && rm -rf /var/lib/apt/lists/*
RUN --mount=source=pins,target=/pins python3 -m venv ${SALT} \\
 && ${SALT}/bin/pip install -q --no-cache-dir --no-deps --require-hashes -r /pins/build.txt \\
 && ${SALT}/bin/pip install -q --no-cache-dir --no-deps --require-hashes --no-build-isolation -r /pins/3008.txt
COPY minion ${SALT}/etc/minion
`;

function saltCall(stages: readonly Stage[]) {
  const mods = stages.flatMap((stage) => stage.mods).join(',');
  const sync = stages.some(hasCustomModules) ? ' sync_mods=modules,states' : '';
  const pillar = `pillar='{"bake_image": true}'`;
  return `${SALT}/bin/salt-call -c ${SALT}/etc --retcode-passthrough state.sls ${mods}${sync} ${pillar}`;
}

function hasCustomModules({ formula }: Stage) {
  return formula === 'postgres' || formula === 'salt';
}

/** Copies everything, then calls Salt once. */
export function plainDockerfile(stages: readonly Stage[]) {
  return `
FROM bench-base
COPY states /build/states
COPY pillar /build/pillar
RUN ${saltCall(stages)} \\
 && apt-get clean && rm -rf /var/lib/apt/lists/* /var/cache/salt/minion /root/.cache
`;
}

/** A RUN for each formula, which sees only its own states and pillar, with downloads in cache mounts. */
export function tunedDockerfile(stages: readonly Stage[]) {
  const runs = stages.map((stage) => {
    const sources = [
      ...[stage.formula, ...(hasCustomModules(stage) ? ['_modules', '_states'] : [])].map((name) => `states/${name}`),
      ...['top', stage.name].map((name) => `pillar/${name}.sls`),
    ];
    const mounts = [
      ...sources.map((source) => `source=${source},target=/build/${source}`),
      ...['/var/cache/apt', '/var/lib/apt/lists', '/root/.cache'].map((target) => `type=cache,target=${target}`),
      'type=tmpfs,target=/var/cache/salt/minion',
    ];
    return `RUN ${[...mounts.map((mount) => `--mount=${mount}`), saltCall([stage])].join(' \\\n    ')}`;
  });
  return ['FROM bench-base', ...runs, ''].join('\n');
}
