// The library's functions that start containers or remove their files, as src/index.ts exports them.
import { build as buildHere } from '../build/build-and-publish.ts';
import { runImage } from '../run/run.ts';
import { rootless } from './library.ts';

export const build = rootless('build', 1, buildHere);
export const run = rootless('run', 1, runImage);
