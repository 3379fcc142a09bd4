// The library's functions that start containers or remove their files, as src/index.ts exports them.
import { build as buildHere } from '../build/build-and-publish.ts';
import { test as testHere } from '../check/test.ts';
import { doctor as doctorHere } from '../doctor/doctor.ts';
import { diff as diffHere } from '../inspect/diff.ts';
import { inspect as inspectHere } from '../inspect/inspect.ts';
import { deploy as deployHere, planDeployment as planDeploymentHere } from '../deploy/deploy.ts';
import { runImage } from '../run/run.ts';
import { lock as lockHere } from '../lock/lock.ts';
import { plan as planHere } from '../build/plan.ts';
import { slsBuild as slsBuildHere } from '../build/sls-build.ts';
import { prune as pruneHere } from '../store/prune.ts';
import { rootless } from './library.ts';

export const build = rootless('build', 1, buildHere);
export const run = rootless('run', 1, runImage);
export const test = rootless('test', 1, testHere);
export const inspect = rootless('inspect', 1, inspectHere);
export const diff = rootless('diff', 2, diffHere);
export const doctor = rootless('doctor', 0, doctorHere);
export const lock = rootless('lock', 1, lockHere);
export const deploy = rootless('deploy', 1, deployHere);
export const planDeployment = rootless('planDeployment', 1, planDeploymentHere);
export const plan = rootless('plan', 1, planHere);
export const slsBuild = rootless('slsBuild', 1, slsBuildHere);
export const prune = rootless('prune', 0, pruneHere);
