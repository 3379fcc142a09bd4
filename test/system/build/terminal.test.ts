import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { command, sharedHome } from '../../support/bake.ts';
import { projectWith } from '../../support/project.ts';

/** Runs bake on a terminal that `script` provides. */
function onTerminal(project: { folder: string; name: string }, flags = '') {
  const env = { BAKE_HOME: sharedHome, NODE: process.execPath, BAKE: command, TERM: 'xterm' };
  const line = `stty cols 100 rows 40; "$NODE" "$BAKE" build ${project.name} ${flags}`;
  const running = execa('script', ['-qefc', line, '/dev/null'], { cwd: project.folder, env, reject: false });
  const screen = { text: '' };
  running.stdout.on('data', (data) => (screen.text += data));
  return { running, screen };
}

test('a terminal shows the running state, and then its duration', async () => {
  const project = projectWith('from: base\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': 'nap: {cmd.run: [{name: sleep 1}]}',
  });
  const { running, screen } = onTerminal(project);
  expect((await running).exitCode).toBe(0);
  expect(screen.text).toMatch(/> nap \(cmd\.run\)[^]*changed +nap \(cmd\.run\) \d+\.\d s/);
});

test('--on-failure shell opens a shell in the failed build, with salt-call ready', async () => {
  const project = projectWith('from: base\npillar: {fruit: quince}\nsteps: [{sls_build: [app]}]', {
    'states/app.sls': 'echo half > /srv/done; false: cmd.run',
    'states/mend.sls':
      "/srv/done: {file.managed: [{contents: '{{ salt['sys.list_functions']('saltutil.is_running')[0] }}'}]}",
  });
  const { running, screen } = onTerminal(project, '--on-failure shell');
  await vi.waitFor(() => expect(screen.text).toMatch(/Exit it to end the build[^]*# $/), {
    timeout: 600_000,
    interval: 200,
  });
  running.stdin.write('echo "$(cat /srv/done)-$(salt-call --local --out txt pillar.raw fruit)"; ');
  running.stdin.write('salt-call state.apply mend >/dev/null && echo "mended: $(cat /srv/done)"; exit\n');
  expect((await running).exitCode).toBe(1);
  expect(screen.text).toContain('half-local: quince');
  expect(screen.text).toContain('mended: saltutil.is_running');
});
