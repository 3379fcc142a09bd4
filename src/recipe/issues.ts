import type * as z from 'zod/mini';
import { suggest } from './suggest.ts';
import type { KeyPath } from './tree.ts';

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

/** Words zod's issues. It never repeats a value, which may be a password; only keys and fixed choices. */
export function wordIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'unrecognized_keys': {
      const { shape } = (issue.inst as z.core.$ZodObject)._zod.def;
      return `is an unknown key. ${suggest(issue.keys[0] ?? '', Object.keys(shape))}`;
    }
    case 'invalid_value': {
      const choices = issue.values.map(String);
      const hint = typeof issue.input === 'string' ? suggest(issue.input, choices) : '';
      return `must be ${choices.join(' or ')}${hint.startsWith('Did') ? `. ${hint}` : ''}`;
    }
    case 'too_small':
      return issue.origin === 'number' ? `must be at least ${issue.minimum}` : 'must not be empty';
    case 'too_big':
      return issue.origin === 'number' ? `must be at most ${issue.maximum}` : `has more than ${issue.maximum} items`;
    default:
      return issue.input === undefined ? 'is missing' : 'is not valid';
  }
}

export interface Problem {
  readonly path: KeyPath;
  readonly message: string;
  /** The key is at fault, not its value. */
  readonly atKey: boolean;
}

/** The issue most worth telling. A misspelt key comes first, since it also explains a missing one. */
export function mainProblem(issues: readonly Issue[], prefix: KeyPath = []): Problem {
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return { path: prefix, message: 'is not valid', atKey: false };
  const path = [...prefix, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    return { path: [...path, issue.keys[0] ?? ''], message: issue.message, atKey: true };
  }
  if (issue.code === 'invalid_key') return { ...mainProblem(issue.issues, path), atKey: true };
  if (issue.code !== 'invalid_union') return { path, message: issue.message, atKey: false };
  const meant = issue.errors.find((branch) => !isOtherType(branch));
  if (meant) return mainProblem(meant, path);
  if (issue.message !== 'is not valid') return { path, message: issue.message, atKey: false };
  const wanted = new Set(issue.errors.map((branch) => mainProblem(branch).message.replace(/^must be /, '')));
  return { path, message: wanted.size ? `must be ${[...wanted].join(' or ')}` : issue.message, atKey: false };
}

/** Whether a branch of a union failed only because it is for another type of value. */
function isOtherType(branch: readonly Issue[]): boolean {
  return branch.some(
    (issue) =>
      issue.path.length === 0 &&
      (issue.code === 'invalid_type' || (issue.code === 'invalid_union' && issue.errors.every(isOtherType))),
  );
}
