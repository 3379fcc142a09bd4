// Bundles the command as one CommonJS file, which Node starts sooner than a graph of modules.
import { chmodSync } from 'node:fs';
import { build } from 'esbuild';

const outfile = 'dist/bake.cjs';

await build({
  entryPoints: ['src/cli/main.ts'],
  outfile,
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  minifyWhitespace: true,
  minifySyntax: true,
  // Native addons, and large libraries that most commands never load.
  external: ['dockerode', 'undici', '@napi-rs/xattr', 'fs-native-extensions'],
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: '#!/usr/bin/env node\n"use strict";const bundleUrl=require("node:url").pathToFileURL(__filename).href;' },
  logLevel: 'warning',
});
chmodSync(outfile, 0o755);
