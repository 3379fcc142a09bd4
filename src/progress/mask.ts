import type { Event } from './events.ts';

/** Hides secrets and passwords in whatever bake prints. */
export class Mask {
  private spellings: string[] = [];

  add(values: Iterable<string>): void {
    const all = new Set([...this.spellings, ...[...values].flatMap(spellingsOf)]);
    // Longest first, so that a value which holds another is hidden whole.
    this.spellings = [...all].filter(Boolean).sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.spellings.reduce((masked, spelling) => masked.replaceAll(spelling, '***'), text);
  }

  /** Masks the fields that can hold a user's text. */
  event<T extends Partial<Event>>(event: T): T {
    const masked = Object.entries<unknown>(event).map(([name, value]) =>
      ['id', 'text', 'reason', 'command'].includes(name) && typeof value === 'string'
        ? [name, this.text(value)]
        : [name, value],
    );
    return Object.fromEntries(masked) as T;
  }
}

/** A value as it is, and as JSON, Python, SQL or a shell would quote it. */
export function quotedSpellings(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const ascii = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const quoted = ["''", "\\'", `'"'"'`, "'\\''"].map((quote) => value.replaceAll("'", quote));
  return [...new Set([value, json, ascii, ...quoted])];
}

/** Output may also hold one line of it, or hold it encoded. */
function spellingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  const encoded = [bytes.toString('base64').replace(/=+$/, ''), encodeURIComponent(bytes.toString())];
  return [...quotedSpellings(value), ...[...lines, ...encoded].filter((part) => part.length >= 8)];
}
