import type { Event } from './events.ts';

export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function formatSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

/** Rows as lines, with each column as wide as its widest cell. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(width(column))).join('  '));
  return lines.map((line) => oneLine(line).trimEnd()).join('\n');
}

/** The end of a command's output, for an error: its last lines, each cut to a length that a log can show. */
export function outputTail(text: string, count: number): string[] {
  const lines = text.trim() === '' ? [] : text.trimEnd().split(/\r?\n/);
  return lines.slice(-count).map((line) => line.slice(0, 500));
}

/** Keeps a user's text on one line, and from steering the terminal. */
export function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

/** The line that an event leaves in a log, if any. */
export function lineOf(event: Event): string | undefined {
  const text = textOf(event);
  return text && oneLine(`[${event.subject}] ${text}`);
}

function textOf(event: Event): string | undefined {
  switch (event.type) {
    case 'task-start':
      return event.reason ? `${event.task}: ${event.reason}` : event.task;
    case 'task-end':
      return `${event.task}: ${event.outcome}${event.outcome === 'cached' ? '' : ` in ${formatDuration(event.milliseconds)}`}`;
    case 'state-end':
      return `  ${event.outcome.padEnd(9)} ${event.id} (${event.function}) ${formatDuration(event.milliseconds)}`;
    case 'command':
      return event.cached ? `  cached    ${event.command}` : undefined;
    case 'note':
      return `note: ${event.text}`;
    case 'state-start':
      return undefined;
  }
}
