// Runs an image under runc, so that bake-init is PID 1 with no more privilege than Docker gives.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { folderWith } from '../../support/bake.ts';

const capabilities = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'NET_BIND_SERVICE', 'SETGID', 'SETUID'].map(
  (name) => `CAP_${name}`,
);

export async function unpackBundle(layout: string) {
  const bundle = join(folderWith(), 'bundle');
  await execa('umoci', ['unpack', '--image', `${layout}:latest`, bundle]);
  const spec = JSON.parse(readFileSync(join(bundle, 'config.json'), 'utf8'));
  const state = folderWith();
  let count = 0;

  /** `command` follows the image's entrypoint. */
  function start(command: string[] = [], uid = 0) {
    const id = `services-${process.pid}-${count++}`;
    const granted = uid ? [] : capabilities;
    const settings = {
      ...spec.process,
      terminal: false,
      user: { uid, gid: uid },
      args: [...spec.process.args, ...command],
      env: [...spec.process.env, 'PASSED=on', 'WITHHELD=off'],
      capabilities: { bounding: granted, effective: granted, permitted: granted },
    };
    writeFileSync(join(bundle, 'config.json'), JSON.stringify({ ...spec, process: settings }));
    const runc = (...args: string[]) =>
      execa('runc', ['--root', state, ...args], { reject: false, all: true, input: '' });
    return {
      ended: runc('run', '--bundle', bundle, id),
      shell: (script: string) => runc('exec', id, 'sh', '-ec', script),
      stop: () => runc('kill', id, 'TERM'),
      remove: () => runc('delete', '--force', id),
    };
  }
  return { root: join(bundle, 'rootfs'), start };
}
