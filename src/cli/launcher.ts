// Runs the bundled command with V8's compiled code from when it was bundled, which saves a third of a build that
// has nothing to do. Another version of Node ignores that code, and compiles as usual.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

const bundle = new URL('command.cjs', import.meta.url);
const compiled = new URL('command.v8', import.meta.url);
const recording = process.env.BAKE_RECORD_CODE === '1';

const script = new Script(readFileSync(bundle, 'utf8'), {
  filename: fileURLToPath(bundle),
  cachedData: recording ? undefined : readFileSync(compiled),
});
if (recording) process.on('exit', () => writeFileSync(compiled, script.createCachedData()));

(script.runInThisContext() as (require: NodeJS.Require, url: string) => void)(createRequire(bundle), bundle.href);
