import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { folderWith } from '../../support/bake.ts';

/** A copy of the project beside this file, with its Debian package built. */
export async function servicesProject() {
  const project = folderWith();
  cpSync(fileURLToPath(new URL('project', import.meta.url)), project, { recursive: true });
  mkdirSync(join(project, 'states/files'));
  await execa('chmod', ['-R', 'u=rwX,go=rX,a-s', 'package'], { cwd: project });
  const options = { cwd: project, env: { SOURCE_DATE_EPOCH: '1' } };
  await execa('dpkg-deb', ['--root-owner-group', '--build', 'package', 'states/files/greeter.deb'], options);
  return project;
}
