import { existsSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { resolve } from 'node:path';
import type { Mount, PublishedPort } from '../engine/engine.ts';
import { UsageError } from '../errors.ts';
import { splitAssignment } from '../oci/assignments.ts';

/** `NAME=VALUE`, or `NAME` for the host's value, if it has one. */
export function parseVariables(texts: readonly string[], host: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    texts.flatMap((text) => {
      const [name, value] = text.includes('=') ? splitAssignment(text) : [text, host[text]];
      if (!name) throw new UsageError('-e needs the name of a variable', { hint: 'Write -e NAME=VALUE, or -e NAME.' });
      return typeof value === 'string' ? [[name, value]] : [];
    }),
  );
}

/** `[ADDRESS:][HOST_PORT:]PORT[/udp]`. Unlike Docker's, the default address is loopback. */
export function parsePort(text: string): PublishedPort {
  const match = /^(?:(?:([\d.]+):)?(\d+):)?(\d+)(?:\/(tcp|udp))?$/.exec(text);
  const [, hostAddress = '127.0.0.1', outer, inner, protocol] = match ?? [];
  const [hostPort, port] = [Number(outer ?? inner), Number(inner)];
  if (!isIPv4(hostAddress) || ![hostPort, port].every((number) => number >= 1 && number <= 65535)) {
    throw new UsageError(`-p ${JSON.stringify(text)} does not name a port`, {
      hint: 'Write -p [ADDRESS:][HOST_PORT:]PORT[/udp], such as -p 8080:80, with ports from 1 to 65535.',
    });
  }
  return { hostAddress, hostPort, port, protocol: protocol === 'udp' ? 'udp' : 'tcp' };
}

/** `HOST_PATH:PATH[:ro]`. */
export function parseVolume(text: string): Mount {
  const [, source = '', path = '', mode] = /^([/.].*?):(\/[^:]*)(?::(ro|rw))?$/.exec(text) ?? [];
  const target = resolve('/', path);
  if (target === '/') {
    throw new UsageError(`-v ${JSON.stringify(text)} does not name a volume`, {
      hint: 'Write -v HOST_PATH:PATH[:ro], such as -v ./data:/srv/data. The host path starts with / or a dot.',
    });
  }
  if (!existsSync(source)) {
    throw new UsageError(`-v ${JSON.stringify(text)}: ${source} does not exist`, { hint: 'Create it first.' });
  }
  return { kind: 'volume', source: resolve(source), target, readOnly: mode === 'ro' };
}
