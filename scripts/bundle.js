// Bundles the command as one script, which Node starts sooner than a graph of modules. See src/cli/launcher.ts.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

const launcher = 'dist/bake.cjs';
const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  define: { 'import.meta.url': 'bundleUrl' },
  logLevel: 'warning',
};

// Every command takes a lock, and this package's own search for its addon is the slowest of all the imports.
const lockAddon = {
  name: 'lock-addon',
  setup(bundler) {
    const contents = `module.exports = requireInstalled(
      ['fs-native-extensions/prebuilds', process.platform + '-' + process.arch, 'fs-native-extensions.node'].join('/'))`;
    bundler.onLoad({ filter: /fs-native-extensions.binding\.js$/ }, () => ({ contents }));
  },
};

await build({
  ...shared,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/command.cjs',
  minifyWhitespace: true,
  minifySyntax: true,
  // Native addons, and large libraries that most commands never load.
  external: ['dockerode', 'undici', 'junit-report-builder', '@napi-rs/xattr'],
  plugins: [lockAddon],
  supported: { 'dynamic-import': false },
  banner: { js: '(function (require, bundleUrl) {"use strict";const requireInstalled = require;' },
  footer: { js: '})' },
});
await build({
  ...shared,
  entryPoints: ['src/cli/launcher.ts'],
  outfile: launcher,
  banner: { js: '#!/usr/bin/env node\nconst bundleUrl = require("node:url").pathToFileURL(__filename).href;' },
});
chmodSync(launcher, 0o755);

// A plan on an empty store starts no container, and runs most of the code that a cached build does.
const home = mkdtempSync(join(tmpdir(), 'bake-bundle-'));
try {
  execFileSync(process.execPath, [launcher, 'plan', 'salt-master', '--engine', 'docker'], {
    env: { BAKE_HOME: home, BAKE_RECORD_CODE: '1' },
  });
} finally {
  rmSync(home, { recursive: true });
}
