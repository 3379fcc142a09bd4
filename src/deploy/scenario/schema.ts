import * as z from 'zod/mini';
import { checkFields, described, filled, flag, saltMapping, textMatching, timeout } from '../../recipe/fields.ts';
import { NAME } from '../../recipe/schema.ts';

const LABEL = '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?';

const hostName = textMatching(new RegExp(`^${LABEL}$`), 'must be a host name of small letters, digits and "-"');
export const domainName = textMatching(new RegExp(`^${LABEL}(\\.${LABEL})*$`, 'i'), 'must be a domain, like lab.local');
const name = textMatching(NAME, 'must be a name of letters, digits, ".", "_" and "-"');
const paths = z.union([
  z.array(filled),
  z.pipe(
    z.string(),
    z.transform((path: string) => [path]),
  ),
]);

const node = z.strictObject({
  image: z.optional(described('A recipe: salt-minion or a child of it. For cfg01, salt-master or a child.', name)),
  vcpus: z.optional(z.number().check(z.refine((count) => count >= 0.01, 'must be at least 0.01'))),
  ram: z.optional(described('In MiB.', z.int().check(z.refine((size) => size >= 64, 'must be at least 64 (MiB)')))),
  grains: z.nullish(saltMapping),
  ports: z.optional(described('[ADDRESS:]HOST_PORT:PORT[/udp], on 127.0.0.1 by default.', z.array(filled))),
  disks: z.optional(z.unknown()),
  numa: z.optional(z.unknown()),
  cpu_topology: z.optional(z.unknown()),
});

const slsName = textMatching(/^[^\s,-][^\s,]*$/, 'must be one SLS name, such as nginx.config');

const action = z
  .strictObject({
    target: described('A compound target, such as "I@postgres:users" or "ctl*".', filled),
    sls: z.optional(z.array(slsName).check(z.minLength(1))),
    highstate: z.optional(z.literal(true)),
    run: z.optional(described('A shell command.', filled)),
    attempts: z.optional(z.int().check(z.refine((count) => count >= 1 && count <= 1000, 'must be from 1 to 1000'))),
    timeout: z.optional(timeout),
  })
  .check(
    z.refine(
      ({ sls, highstate, run }) => [sls, highstate, run].filter(Boolean).length === 1,
      'must have one of "sls", "highstate" and "run"',
    ),
  );

export const scenarioSchema = z.strictObject({
  cluster: z.strictObject({
    domain: domainName,
    states: z.nullish(described('The stages that follow virtual_init.', z.array(name))),
    model: z.optional(described('A reclass inventory, with nodes/ and classes/.', filled)),
    pillar_roots: z.optional(paths),
    pillar: z.nullish(saltMapping),
    file_roots: z.optional(paths),
    pod: z.optional(described("A pod descriptor, with the nodes' addresses.", filled)),
    installer: z.optional(described('An installer descriptor, with the networks.', filled)),
    passwords: z.optional(described('Generated once, into pillar deployment:passwords.', z.array(name))),
    outbound: z.optional(described('Gives every node a way out of the deployment.', flag)),
  }),
  virtual: z.catchall(z.object({ nodes: z.record(z.string(), z.nullable(z.array(hostName))) }), z.nullable(node)),
  stages: z.nullish(z.record(z.string(), z.array(z.union([action, z.array(action)])))),
  tests: z.nullish(z.array(z.strictObject({ ...checkFields, node: z.optional(filled) }))),
});

export type ScenarioData = z.output<typeof scenarioSchema>;
export type NodeData = z.output<typeof node>;
export type ActionData = z.output<typeof action>;
