import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { labelOf, type Source } from '../../recipe/source.ts';
import { suggest } from '../../recipe/suggest.ts';
import { SCRIPTS } from '../cluster/paths.ts';
import type { FileContent } from '../files.ts';
import { VIRTUAL_INIT, type Action, type Plan, type Stage } from '../plan.ts';
import type { ActionData, ScenarioData } from './schema.ts';

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

/** A scenario's stages, and the scripts that they need on the master. */
export function stagesOf(source: Source, data: ScenarioData): Pick<Plan, 'stages' | 'masterFiles'> {
  const defined = new Map(Object.entries(data.stages ?? {}));
  if (defined.has(VIRTUAL_INIT)) {
    throw source.error(['stages', VIRTUAL_INIT], `${VIRTUAL_INIT} is built in`, 'Give this stage another name.');
  }
  const masterFiles = new Map<string, FileContent>();
  const stages = (data.cluster.states ?? []).flatMap((name, index): Stage[] => {
    if (name === VIRTUAL_INIT) return [];
    const groups = defined.get(name)?.map((group) => [group].flat().map(actionOf));
    if (groups) return [{ name, kind: 'actions', groups }];
    const places = scriptPlaces(source.file, name);
    const script = places.find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
    if (!script) {
      const likely = defined.size > 0 ? `${suggest(name, [...defined.keys()])} ` : '';
      const hint = `${likely}Define it under "stages", or write the script ${labelOf(places[0])}.`;
      throw source.error(['cluster', 'states', index], `there is no stage ${JSON.stringify(name)}`, hint);
    }
    masterFiles.set(`${SCRIPTS}/${name}`, { source: script, mode: 0o755 });
    return [{ name, kind: 'script', path: `${SCRIPTS}/${name}`, lacking: [] }];
  });
  return { stages: [{ name: VIRTUAL_INIT, kind: 'virtual_init', pillar: {} }, ...stages], masterFiles };
}

/** The last is Fuel's own layout: a folder `states` beside the scenarios' folder. */
function scriptPlaces(scenario: string, name: string): [string, ...string[]] {
  const folder = dirname(scenario);
  const others = ['states', '.', '../states'].map((place) => join(folder, place, name));
  return [join(folder, basename(scenario, '.yaml'), name), ...others];
}

function actionOf({ target, sls, run, attempts = 1, timeout = DEFAULT_TIMEOUT_SECONDS }: ActionData): Action {
  const common = { target, attempts, timeoutSeconds: timeout };
  if (sls) return { ...common, title: `sls ${sls.join(', ')}`, function: 'state.sls', kwargs: { mods: sls } };
  if (run === undefined) return { ...common, title: 'highstate', function: 'state.highstate', kwargs: {} };
  const title = `run ${run.trim().split('\n')[0]?.slice(0, 60)}`;
  // Salt stops the command at the deadline, and keeps its text and output out of the node's log.
  const kwargs = { cmd: run, python_shell: true, timeout, output_loglevel: 'quiet' };
  return { ...common, title, function: 'cmd.run_all', kwargs };
}
