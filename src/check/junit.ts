import { stripVTControlCharacters } from 'node:util';
import junit, { type Builder } from 'junit-report-builder';
import { messageOf } from '../errors.ts';
import { writeResultFile } from '../result-file.ts';
import type { CheckResult } from './run.ts';

/** A JUnit report with a suite for each subject. */
export function junitXml(results: readonly CheckResult[]): string {
  // The package's types describe an ES module, but it is CommonJS.
  const report = (junit as unknown as Builder).newBuilder();
  for (const subject of new Set(results.map((result) => result.subject))) {
    const own = results.filter((result) => result.subject === subject);
    const suite = report.testSuite().name(forXml(subject));
    suite.time(own.reduce((sum, { milliseconds }) => sum + milliseconds, 0) / 1000);
    for (const { name, milliseconds, failure, stdout, stderr } of own) {
      const test = suite.testCase().className(forXml(subject)).name(forXml(name));
      test.time(milliseconds / 1000);
      if (failure !== undefined) test.failure(forXml(failure));
      if (stdout) test.standardOutput(forCdata(stdout));
      if (stderr) test.standardError(forCdata(stderr));
    }
  }
  return report.build();
}

export function writeJunit(file: string, results: readonly CheckResult[]): void {
  writeResultFile(file, junitXml(results));
}

/** Runs tests and writes their report. If they cannot run, the report says so: an earlier one must not pass for it. */
export async function withJunit(file: string, runTests: () => Promise<CheckResult[]>): Promise<CheckResult[]> {
  const writeFailure = (failure: string, stderr?: string): void =>
    writeJunit(file, [{ subject: 'bake', name: 'the images build and start', milliseconds: 0, failure, stderr }]);
  writeFailure('the run did not finish');
  const results = await runTests().catch((error: unknown) => {
    writeFailure('the tests could not run', messageOf(error));
    throw error;
  });
  writeJunit(file, results);
  return results;
}

/** XML 1.0 cannot hold most control characters, even escaped. */
function forXml(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu, '\uFFFD');
}

/** The library escapes only the first `]]>`, and a second would end the section. */
function forCdata(text: string): string {
  return forXml(text).replaceAll(']]>', ']] >');
}
