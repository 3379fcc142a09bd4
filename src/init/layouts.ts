// Recipes for what a folder already holds, or for an empty one.
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { UsageError } from '../errors.ts';
import { listRecipes } from '../recipe/load.ts';
import { nameFrom, recipeText, serviceKeys, type Draft } from './draft.ts';

const STATE_FOLDERS = ['states', 'salt', 'srv/salt', 'salt/states', 'salt/roots', '.'];
const PILLAR_FOLDERS = ['pillar', 'pillars', 'srv/pillar', 'salt/pillar'];

/** A folder with a FORMULA file or a pillar.example, or named as formulas are. */
export function fromFormula(project: string, given: string | undefined): Draft | undefined {
  const has = (path: string): boolean => existsSync(join(project, path));
  if (!has('FORMULA') && !has('pillar.example') && !project.endsWith('-formula')) return undefined;
  const metadata = has('FORMULA') ? readFileSync(join(project, 'FORMULA'), 'utf8') : '';
  const states = statesIn(project);
  const declared = /^top_level_dir: *['"]?([\w.-]+)/m.exec(metadata)?.[1] ?? '';
  const formula = [declared, basename(project, '-formula'), ...states].find((state) => states.includes(state));
  if (formula === undefined) return undefined;
  const name = given ?? nameFrom(formula);
  const recipe = recipeText({
    from: 'base',
    formulas: { [formula]: { path: '..' } },
    steps: [{ sls_build: [formula] }],
    ...serviceKeys(join(project, formula)),
  });
  const example = has('pillar.example') ? '# pillar_files: [../pillar.example]\n' : '';
  const files = { [`images/${name}.yaml`]: recipe + example };
  return { origin: `the formula ${formula}`, recipes: [name], files, notes: [] };
}

export function fromStateTree(project: string, given: string | undefined): Draft | undefined {
  const hasTop = (folder: string): boolean => existsSync(join(project, folder, 'top.sls'));
  // A salt/ with an init.sls is the state `salt`, not a tree.
  const trees = STATE_FOLDERS.filter((folder) => !existsSync(join(project, folder, 'init.sls')));
  const tree = trees.find(hasTop) ?? trees.find((folder) => statesIn(join(project, folder)).length > 0);
  if (tree === undefined) return undefined;
  const [existing] = listRecipes(project);
  if (tree === 'states' && existing && given === undefined) {
    throw new UsageError('this is a project already, so nothing was written', {
      hint: `Build it, as in \`bake build ${existing}\`, or add a recipe with \`bake init NAME\`.`,
    });
  }
  const name = given ?? nameFrom(basename(project));
  const pillar = PILLAR_FOLDERS.find(hasTop);
  const recipe = recipeText({
    from: 'base',
    file_roots: tree !== 'states' && [join('..', tree)],
    pillar_roots: pillar && [join('..', pillar)],
    steps: hasTop(tree) ? ['highstate'] : [{ sls_build: statesIn(join(project, tree)) }],
    ...serviceKeys(join(project, tree)),
  });
  return {
    origin: `the state tree in ${tree}/`,
    recipes: [name],
    files: { [`images/${name}.yaml`]: recipe },
    notes: hasTop(tree) ? [`top.sls sees the minion id ${name}. To change it, set the grain \`id\`.`] : [],
  };
}

export function fromNothing(name = 'app'): Draft {
  const state = nameFrom(name);
  const recipe = recipeText({
    from: 'base',
    pillar: { greeting: 'Hello from Salt' },
    steps: [{ sls_build: [state] }],
    config: { cmd: ['cat', '/etc/greeting'] },
    tests: [{ name: 'greets', run: 'cat /etc/greeting', stdout: 'Hello' }],
  });
  const sls = '/etc/greeting:\n  file.managed:\n    - contents_pillar: greeting\n';
  const files = { [`images/${name}.yaml`]: recipe, [`states/${state}/init.sls`]: sls };
  return { origin: 'an example', recipes: [name], files, notes: [] };
}

/** The top-level SLS names in a folder. */
function statesIn(folder: string): string[] {
  if (!existsSync(join(folder, '/'))) return [];
  return readdirSync(folder)
    .filter((entry) => /^[^._\s][^.\s]*(\.sls)?$/.test(entry) && !['top.sls', ...PILLAR_FOLDERS].includes(entry))
    .filter((entry) => entry.endsWith('.sls') || existsSync(join(folder, entry, 'init.sls')))
    .map((entry) => basename(entry, '.sls'))
    .sort();
}
