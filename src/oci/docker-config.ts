import { homedir } from 'node:os';
import { join } from 'node:path';

/** Where Docker's client keeps its logins, contexts and certificates. */
export function dockerConfigFolder(env: NodeJS.ProcessEnv): string {
  return env.DOCKER_CONFIG || join(env.HOME || homedir(), '.docker');
}
