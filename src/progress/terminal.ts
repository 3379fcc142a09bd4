import { createLogUpdate } from 'log-update';
import type { Event, Report } from './events.ts';
import { formatDuration, lineOf, oneLine } from './format.ts';

const COLOURS: Readonly<Record<string, number>> = { failed: 31, changed: 32, done: 32, cached: 36, unchanged: 2 };

/** Finished work scrolls up as lines; below it, one line for each running task shows its state and its time. */
export function terminalProgress(stream: NodeJS.WriteStream): Report {
  const screen = createLogUpdate(stream, { showCursor: true });
  const running = new Map<string, { text: string; since: number }>();
  let ticker: NodeJS.Timeout | undefined;

  const draw = (): void => {
    const lines = [...running].map(([subject, { text, since }]) => {
      const time = formatDuration(Math.round((performance.now() - since) / 100) * 100);
      return `${oneLine(`[${subject}] > ${text}`).slice(0, Math.max(20, (stream.columns || 80) - 10))} ${time}`;
    });
    if (lines.length > 0) screen(lines.join('\n'));
  };

  return (event: Event) => {
    const since = performance.now();
    if (event.type === 'task-start') running.set(event.subject, { text: event.task, since });
    if (event.type === 'state-start') running.set(event.subject, { text: `${event.id} (${event.function})`, since });
    if (event.type === 'task-end') running.delete(event.subject);
    const line = lineOf(event);
    const colour = 'outcome' in event && stream.hasColors?.() ? COLOURS[event.outcome] : undefined;
    if (line) {
      screen.clear();
      stream.write(colour ? `\x1b[${colour}m${line}\x1b[0m\n` : `${line}\n`);
    }
    draw();
    clearInterval(ticker);
    if (running.size > 0) ticker = setInterval(draw, 100).unref();
  };
}
