import type { Report } from './events.ts';
import { lineOf } from './format.ts';

export const PROGRESS_MODES = ['auto', 'tty', 'plain', 'json'] as const;
export type ProgressMode = (typeof PROGRESS_MODES)[number];

export async function renderer(mode: ProgressMode, stream: NodeJS.WriteStream): Promise<Report> {
  if (mode === 'json') return (event) => stream.write(`${JSON.stringify({ time: new Date(), ...event })}\n`);
  if (mode === 'tty' || (mode === 'auto' && stream.isTTY && process.env.TERM !== 'dumb')) {
    return (await import('./terminal.ts')).terminalProgress(stream);
  }
  return (event) => {
    const line = lineOf(event);
    if (line) stream.write(`${line}\n`);
  };
}
