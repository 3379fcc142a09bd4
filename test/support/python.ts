import { execa } from 'execa';

/** Runs a script on Debian's Python, with `data` bound to the input. It must set `result`. */
export async function python(script: string, data: unknown) {
  const program = `import json, sys\ndata = json.load(sys.stdin.buffer)\n${script}\njson.dump(result, sys.stdout)`;
  return JSON.parse((await execa('/usr/bin/python3', ['-c', program], { input: JSON.stringify(data) })).stdout);
}
