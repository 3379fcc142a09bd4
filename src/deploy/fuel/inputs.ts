import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MachineError, UsageError, messageOf } from '../../errors.ts';
import { LIMITS } from '../../recipe/parse.ts';
import { NAME } from '../../recipe/schema.ts';
import { labelOf, whyUnreadable } from '../../recipe/source.ts';
import type { FuelOptions } from '../options.ts';

const PHAROS = 'mcp/scripts/pharos';
const TEMPLATES = 'config/installers/fuel';
export const POD_CONFIG = 'pod_config.yml.j2';
const FETCH_TIMEOUT_MS = 60_000;

/** A file's text, and its name for errors. */
export interface Input {
  readonly label: string;
  readonly text: string;
}

export interface LabFiles {
  readonly pod: Input;
  readonly installer: Input;
  /** Pharos's templates, by the names under which Fuel's import them. */
  readonly templates: Readonly<Record<string, Input>>;
}

export async function labFiles({ checkout, base, lab, pod }: FuelOptions, signal: AbortSignal): Promise<LabFiles> {
  const odd = [lab, pod].find((name) => !NAME.test(name));
  if (odd !== undefined) throw new UsageError(`${JSON.stringify(odd)} is not the name of a lab or a pod`);
  const submodule = resolve(checkout, PHAROS);
  const labs = base ?? submodule;
  const pharos = existsSync(join(submodule, TEMPLATES)) ? submodule : labs;
  const labsHint = 'Descriptors are BASE/labs/LAB/POD.yaml and idf-POD.yaml: check -b, -l and -p.';
  const pharosHint = `Check out Fuel's submodule ${PHAROS}, or give a checkout of Pharos with -b.`;
  const descriptors = {
    pod: await read(labs, `labs/${lab}/${pod}.yaml`, labsHint, signal),
    installer: await read(labs, `labs/${lab}/idf-${pod}.yaml`, labsHint, signal),
  };
  const templates: Record<string, Input> = {};
  for (const name of ['net_map.j2', 'net_macros.j2', POD_CONFIG]) {
    templates[name] = await read(pharos, `${TEMPLATES}/${name}`, pharosHint, signal);
  }
  return { ...descriptors, templates };
}

export function readInput(file: string, hint?: string): Input {
  try {
    return { label: labelOf(file), text: readFileSync(file, 'utf8') };
  } catch (cause) {
    throw new UsageError(`${labelOf(file)} ${whyUnreadable(cause)}`, { hint, cause });
  }
}

async function read(base: string, path: string, hint: string, signal: AbortSignal): Promise<Input> {
  if (!/^\w+:\/\//.test(base)) return readInput(resolve(base, path), hint);
  const url = URL.canParse(base) ? new URL(path, base.replace(/\/*$/, '/')) : undefined;
  if (url?.protocol === 'file:' && !url.host) return readInput(fileURLToPath(url), hint);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return download(url, hint, signal);
  throw new UsageError('-b must be a folder, or a file:///, http:// or https:// URL');
}

async function download(url: URL, hint: string, signal: AbortSignal): Promise<Input> {
  const { EnvHttpProxyAgent, fetch } = await import('undici');
  const label = `${url.origin}${url.pathname}`;
  const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
  const dispatcher = new EnvHttpProxyAgent({ maxResponseSize: LIMITS.bytes });
  try {
    const response = await fetch(label, {
      dispatcher,
      headers: login ? { authorization: `Basic ${login}` } : {},
      signal: AbortSignal.any([signal, AbortSignal.timeout(FETCH_TIMEOUT_MS)]),
    });
    if (response.status === 404) throw new UsageError(`${label} does not exist`, { hint });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return { label, text: await response.text() };
  } catch (cause) {
    signal.throwIfAborted();
    if (cause instanceof UsageError) throw cause;
    throw new MachineError(`cannot fetch ${label}: ${messageOf((cause as Error).cause ?? cause)}`, { hint, cause });
  } finally {
    await dispatcher.destroy();
  }
}
