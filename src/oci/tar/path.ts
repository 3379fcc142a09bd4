import { TarError } from './format.ts';

/** Linux's PATH_MAX, less the closing NUL. */
const LONGEST_PATH = 4095;

/** A name in an archive, as an `Entry` path. One that holds `..` is refused. */
export function entryPath(name: string): string {
  const parts = checkedName(name)
    .split('/')
    .filter((part) => part !== '' && part !== '.');
  if (parts.includes('..')) throw new TarError(`${JSON.stringify(name)} leads outside the archive`);
  return parts.join('/');
}

export function checkedName(name: string): string {
  if (name.length > LONGEST_PATH) throw new TarError(`a name is longer than ${LONGEST_PATH} bytes`);
  if (name.includes('\0')) throw new TarError(`${JSON.stringify(name)} holds a NUL`);
  return name;
}

/** The root is the empty path. */
export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function childOf(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}
