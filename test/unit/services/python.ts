import { join } from 'node:path';
import { execa } from 'execa';
import { packageRoot } from '../../../src/package.ts';

const script = `
import json, sys
sys.path.append(sys.argv[1])
from bake_guest.services import arguments, command, conditions, ordering, syntax, unit
from bake_guest.services.errors import ServiceError
unit.FOLDERS[:] = sys.argv[3:]
function = eval(sys.argv[2])
def attempt(value):
    try:
        return function(value)
    except ServiceError as error:
        return {"refused": str(error)}
print(json.dumps([attempt(value) for value in json.load(sys.stdin)]))
`;

/** Applies a Python function to each input in one process. Any exception but the manager's own fails the test. */
export async function mapInPython(fn: string, inputs: unknown[], unitFolders: string[] = []) {
  const args = ['-IBS', '-c', script, join(packageRoot, 'src/guest'), fn, ...unitFolders];
  return JSON.parse((await execa('python3', args, { input: JSON.stringify(inputs) })).stdout);
}

/** Checks a table of inputs and the results that they should give. */
export async function resultsOf(fn: string, table: [unknown, unknown][], unitFolders: string[] = []) {
  const inputs = table.map(([input]) => input);
  return (await mapInPython(fn, inputs, unitFolders)).map((result, index) => [inputs[index], result]);
}
