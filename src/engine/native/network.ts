import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { MachineError } from '../../errors.ts';
import type { NetworkMode, PublishedPort, SandboxSpec } from '../engine.ts';
import { findProgram } from '../programs.ts';

const SLIRP_DNS = '10.0.2.3';
const API_SOCKET = 'slirp.sock';

export function resolvConf(network: NetworkMode): string {
  if (network === 'none') return '';
  const hosts = readIfThere('/etc/resolv.conf');
  if (network === 'host') return hosts;
  return [`nameserver ${SLIRP_DNS}`, ...(hosts.match(/^(search|domain|options)\s.*/gm) ?? []), ''].join('\n');
}

export function hostsFile({ network, hostname }: SandboxSpec): string {
  const loopback = '127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n';
  const own = hostname === 'localhost' ? '' : `127.0.1.1\t${hostname}\n`;
  return `${loopback}${own}${network === 'host' ? readIfThere('/etc/hosts') : ''}`;
}

/** A way out for a process's network namespace, through slirp4netns, which ends when bake does. */
export async function connectNetwork(
  pid: number,
  folder: string,
  { hostLoopback, ports = [] }: SandboxSpec,
): Promise<() => Promise<void>> {
  const args = [
    ...['--configure', '--mtu=65520', '--ready-fd=3', '--exit-fd=0'],
    ...(hostLoopback ? [] : ['--disable-host-loopback']),
    ...(ports.length > 0 ? [`--api-socket=${API_SOCKET}`] : []),
  ];
  const slirp = spawn(findProgram('slirp4netns'), [...args, String(pid), 'tap0'], {
    cwd: folder,
    stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let complaint = '';
  slirp.stderr?.on('data', (chunk) => (complaint = (complaint + String(chunk)).slice(-2000)));
  const closed = once(slirp, 'close');
  // Closing a tap device takes the kernel tens of milliseconds, which nothing needs to wait for.
  const disconnect = (): void => {
    slirp.kill('SIGKILL');
    for (const stream of slirp.stdio) stream?.destroy();
    if (ports.length === 0) slirp.unref();
  };
  try {
    const ready = once(slirp.stdio[3] as Readable, 'data').then(() => true);
    if (!(await Promise.race([ready, closed.then(() => false)]))) {
      throw new MachineError(`cannot set up a private network: ${complaint.trim().replaceAll('\n', '; ')}`, {
        hint: 'slirp4netns must be able to open /dev/net/tun. Otherwise use --network host.',
      });
    }
    for (const port of ports) await publish(folder, port);
  } catch (error) {
    disconnect();
    throw error;
  }
  return async () => {
    disconnect();
    // A published port is free only once the process is gone.
    if (ports.length > 0) await closed;
  };
}

async function publish(folder: string, { hostAddress, hostPort, port, protocol }: PublishedPort): Promise<void> {
  // The path of a socket may have only 107 bytes.
  const fd = openSync(folder, 'r');
  try {
    const forward = { proto: protocol, host_addr: hostAddress, host_port: hostPort, guest_port: port };
    const socket = connect(`/proc/self/fd/${fd}/${API_SOCKET}`);
    socket.end(JSON.stringify({ execute: 'add_hostfwd', arguments: forward }));
    if (!(await text(socket)).includes('"return"')) {
      throw new MachineError(`cannot listen on ${hostAddress}:${hostPort}/${protocol}`, {
        hint: 'Choose a free port, on an IPv4 address of this machine.',
      });
    }
  } finally {
    closeSync(fd);
  }
}

function readIfThere(file: string): string {
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}
