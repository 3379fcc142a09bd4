import { afterAll, beforeAll, describe } from 'vitest';
import { openDockerEngine } from '../../../src/engine/docker/engine.ts';
import { startDockerd } from '../../support/dockerd.ts';
import type { Daemon } from '../../support/namespace.ts';
import { startPodman } from '../../support/podman.ts';
import { engineContract } from '../engine/contract.ts';

describe.each([
  ['Docker', startDockerd],
  ['Podman', startPodman],
])('the engine on %s', (_name, startDaemon) => {
  let daemon: Daemon;
  beforeAll(async () => {
    daemon = await startDaemon();
  });
  afterAll(() => daemon?.stop());

  engineContract((store) => openDockerEngine(store, daemon.env));
});
