import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';

/** A URL's path names the remote socket, as in Podman's CONTAINER_HOST. */
export function sshArguments(url: URL): string[] {
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1');
  const socket = decodeURIComponent(url.pathname);
  return [
    ...['-T', '-o', 'ConnectTimeout=30'],
    ...(url.username ? ['-l', decodeURIComponent(url.username)] : []),
    ...(url.port ? ['-p', url.port] : []),
    ...(socket.length > 1 ? ['-W', socket, '--', host] : ['--', host, 'docker', 'system', 'dial-stdio']),
  ];
}

/** A connection through the user's own `ssh`: dockerode's reads neither ~/.ssh/config nor known_hosts. */
export function dialSsh(url: URL, env: NodeJS.ProcessEnv): Duplex {
  const child = spawn('ssh', sshArguments(url), { env });
  const connection = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk: Buffer, _encoding, done) => child.stdin.write(chunk, () => done()),
    final: (done) => child.stdin.end(() => done()),
    destroy(error, done) {
      child.kill();
      done(error);
    },
  });
  let complaint = '';
  child.stderr.on('data', (chunk: Buffer) => (complaint = (complaint + chunk.toString()).slice(-2000)));
  child.stdout.on('data', (chunk) => connection.push(chunk) || child.stdout.pause());
  // A broken pipe means that ssh ended, and its status says why.
  child.stdin.on('error', () => undefined);
  child.on('error', (error) => connection.destroy(error));
  child.on('close', (status) => {
    if (status) connection.destroy(new Error(`ssh exited ${status}: ${complaint.trim()}`));
    else connection.push(null);
  });

  // What an HTTP agent asks of a socket. An idle connection must not keep bake running.
  const handles = [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])];
  return Object.assign(connection, {
    ref: () => handles.forEach((handle) => handle.ref()),
    unref: () => handles.forEach((handle) => handle.unref()),
    setKeepAlive: () => connection,
    setTimeout: () => connection,
  });
}
