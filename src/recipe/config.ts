import * as z from 'zod/mini';
import { assignedValues } from '../oci/assignments.ts';
import type { Healthcheck, RunConfig } from '../oci/model.ts';
import { absolutePath, duration, filled, text, textMatching } from './fields.ts';

/** `[]`, which clears what the parent has. */
const cleared = z.pipe(
  z.array(z.unknown()).check(z.maxLength(0, 'must not be a list, except [] to clear it')),
  z.transform(() => ''),
);

/** A list of arguments, or one line for the shell. */
const command = z.union([
  z.array(text),
  z.pipe(
    z.string().check(z.minLength(1)),
    z.transform((script: string) => ['/bin/sh', '-c', script]),
  ),
]);

const port = textMatching(/^[1-9]\d*(\/(tcp|udp|sctp))?$/, 'must be a port, such as 80 or 53/udp').check(
  z.refine((written) => !(parseInt(written) > 65_535), 'must be at most 65535'),
);

/** `NAME=VALUE` lines, from a list of them or a mapping. */
const assignments = z.union([
  z.pipe(
    z.record(z.string().check(z.regex(/^[^=\0]+$/, 'must be a name with no "="')), text),
    z.transform((values: Record<string, string>) => Object.entries(values).map((pair) => pair.join('='))),
  ),
  z.array(textMatching(/^[^=]+=/, 'must be NAME=VALUE')),
]);

const healthcheck = z.strictObject({
  test: z.union([z.array(text).check(z.minLength(1)), filled]),
  interval: z.optional(duration),
  timeout: z.optional(duration),
  start_period: z.optional(duration),
  retries: z.optional(textMatching(/^\d{1,9}$/, 'must be a whole number')),
});

export const configSchema = z.partial(
  z.strictObject({
    entrypoint: command,
    cmd: command,
    env: assignments,
    user: z.union([textMatching(/^([^\s:]+(:[^\s:]+)?)?$/, 'must be USER or USER:GROUP'), cleared]),
    workdir: z.union([absolutePath, cleared]),
    ports: z.array(port),
    volumes: z.array(absolutePath),
    labels: assignments,
    healthcheck: z.union([healthcheck, cleared]),
    stop_signal: z.union([textMatching(/^([A-Z][A-Z\d+-]+|\d{1,2})$/, 'must be a signal, such as SIGTERM'), cleared]),
  }),
);

/** A recipe's `config` in the image's terms. Keys that it does not give are absent, and cleared ones are empty. */
export function runConfigOf(config: z.output<typeof configSchema>): RunConfig {
  const setOf = (keys: string[]): Record<string, object> => Object.fromEntries(keys.map((key) => [key, {}]));
  return defined({
    Entrypoint: config.entrypoint,
    Cmd: config.cmd,
    Env: config.env,
    User: config.user,
    WorkingDir: config.workdir,
    ExposedPorts: config.ports && setOf(config.ports.map((name) => (name.includes('/') ? name : `${name}/tcp`))),
    Volumes: config.volumes && setOf(config.volumes),
    Labels: config.labels && assignedValues(config.labels),
    Healthcheck: config.healthcheck === undefined ? undefined : healthcheckOf(config.healthcheck),
    StopSignal: config.stop_signal,
  });
}

/** A key that the recipe gives replaces the parent's whole, and an empty one removes it. */
export function inheritConfig(parent: RunConfig, own: RunConfig): RunConfig {
  const merged: Record<string, unknown> = { ...parent };
  for (const [key, value] of Object.entries(defined(own)) as [string, object | string][]) {
    if (Object.keys(key === 'Healthcheck' ? (value as Healthcheck).Test : value).length === 0) delete merged[key];
    else merged[key] = value;
  }
  return merged;
}

function healthcheckOf(check: z.output<typeof healthcheck> | string): Healthcheck {
  if (typeof check === 'string') return { Test: [] };
  const nanoseconds = (seconds: number | undefined): number | undefined => seconds && Math.round(seconds * 1e9);
  const test = typeof check.test === 'string' ? ['CMD-SHELL', check.test] : check.test;
  return defined({
    Test: ['CMD', 'CMD-SHELL', 'NONE'].includes(test[0] ?? '') ? test : ['CMD', ...test],
    Interval: nanoseconds(check.interval),
    Timeout: nanoseconds(check.timeout),
    StartPeriod: nanoseconds(check.start_period),
    Retries: check.retries === undefined ? undefined : Number(check.retries),
  });
}

function defined<T extends object>(values: T): T {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;
}
