import { expect, test } from 'vitest';
import { junitXml } from '../../../src/check/junit.ts';
import { requirePassed, runCheck, type CheckTarget } from '../../../src/check/run.ts';
import { python } from '../../support/python.ts';

const check = { name: 'answers', run: 'ask', stdout: 'ok' };
const output = (exitCode: number, stdout: string) => ({ exitCode, stdout, stderr: 'why' });
const target = (execute: CheckTarget['execute']) => ({ subject: 'app', execute });

test('a check is tried again until it has both the status and the output', async () => {
  const outputs = [output(7, 'ok'), output(0, 'starting'), output(0, 'all ok now')];
  const result = await runCheck(
    check,
    target(async () => outputs.shift()!),
  );
  expect(result).toMatchObject({ subject: 'app', name: 'answers', failure: undefined, stdout: 'all ok now' });
  expect(() => requirePassed([result])).not.toThrow();
});

test('it fails at its deadline, or at once if nothing is starting', async () => {
  const late = await runCheck(
    { ...check, timeout: 0.15 },
    target(async () => output(0, 'no')),
  );
  const outputs = [output(7, ''), output(0, 'ok')];
  const final = await runCheck(check, { ...target(async () => outputs.shift()!), worthRetrying: () => false });
  const message = [
    '2 of 2 tests failed',
    'app: answers: its output lacks "ok"\n  stdout: no\n  stderr: why',
    'app: answers: exited with status 7\n  stderr: why',
  ].join('\n');
  expect(() => requirePassed([late, final])).toThrow(expect.objectContaining({ exitCode: 1, message }));
});

test('a command that hangs is given up, and an interruption is no test result', async () => {
  const hanging = target(() => new Promise(() => {}));
  expect((await runCheck({ ...check, timeout: 0.05 }, hanging)).failure).toMatch(/^still running.* 0.05 s$/);
  await expect(runCheck(check, { ...hanging, signal: AbortSignal.timeout(10) })).rejects.toThrow('aborted');
});

test('an XML parser reads the JUnit report, whatever a test printed', async () => {
  const xml = junitXml([
    { subject: 'a', name: '<b> & "c" &amp;', milliseconds: 1500, failure: 'x\ny', stdout: '\x1b[31mred\0]]>é😀]]>' },
    { subject: 'b', name: 'fine', milliseconds: 2 },
  ]);
  const script = `
import xml.etree.ElementTree as tree
root = tree.fromstring(data.encode())
result = [root.get("tests"), root.get("failures")] + [
    [case.get("classname"), case.get("name"), case.get("time"), [f.get("message") for f in case.iter("failure")],
     (case.findtext("system-out") or "").strip()] for case in root.iter("testcase")]`;
  expect(await python(script, xml)).toEqual([
    '2',
    '1',
    ['a', '<b> & "c" &amp;', '1.5', ['x\ny'], 'red\uFFFD]] >é😀]] >'],
    ['b', 'fine', '0.002', [], ''],
  ]);
});
