import type Dockerode from 'dockerode';
import { BakeError, MachineError, messageOf } from '../../errors.ts';

/** The HTTP status with which the daemon refused a request. */
export function statusOf(error: unknown): number | undefined {
  return (error as { statusCode?: number } | undefined)?.statusCode;
}

/** A request's answer, or undefined if the daemon has no such object. */
export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    throw error;
  }
}

/** Runs requests to the daemon, and reports their failure as a failure to do `action`. */
export async function asking<T>(action: string, requests: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  try {
    return await requests();
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof BakeError) throw cause;
    throw new MachineError(`the daemon could not ${action}: ${messageOf(cause).trim()}`, {
      hint: "See the daemon's log, and `docker info`.",
      cause,
    });
  }
}

export async function isPodman(docker: Dockerode): Promise<boolean> {
  const { Components } = await docker.version();
  return (Components as { Name: string }[] | undefined)?.some(({ Name }) => Name.startsWith('Podman')) ?? false;
}
