import { execa } from 'execa';

/** Each row's title, and the least ratio of the faster rival's time to bake's that it should reach. */
const ROWS = {
  cold: ['Cold: built', undefined],
  coldPushed: ['Cold: built and pushed', 2],
  pillar: ['One pillar value changed: built', 4],
  pillarPushed: ['The same, and pushed', 5],
  file: ['A file of the last formula changed', 1.5],
  none: ['Nothing changed', 1.5],
  docker: ['One pillar value changed, Docker engine', 2],
  cacheFrom: ['New runner with `--cache-from`', undefined],
  push: ['Push to an empty registry', 1],
  pull: ['Pull into an empty store', 1],
} as const;
const RIVALS = ['plain', 'tuned', 'skopeo'] as const;

export type Row = keyof typeof ROWS;
export type Contender = 'bake' | (typeof RIVALS)[number];

export function median(values: readonly number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** Seconds. The disk is flushed first, so that nobody pays for another's writes. */
export async function timed(job: () => Promise<unknown>) {
  await execa('sync');
  const start = performance.now();
  await job();
  return (performance.now() - start) / 1000;
}

/** One workload's timings. */
export class Results {
  private readonly samples = new Map<string, number[]>();

  constructor(private readonly workload: string) {}

  add(row: Row, contender: Contender, seconds: number) {
    this.samples.set(`${row} ${contender}`, [...this.of(row, contender), seconds]);
    console.error(`${this.workload}, ${row}, ${contender}: ${seconds.toFixed(2)} s`);
  }

  table() {
    const rows = (Object.keys(ROWS) as Row[]).filter((row) => this.of(row, 'bake').length > 0);
    const lines = rows.map((row) => {
      const [title, target] = ROWS[row];
      const own = median(this.of(row, 'bake'));
      const rivals = RIVALS.map((rival) => median(this.of(row === 'docker' ? 'pillar' : row, rival)));
      const ratio = Math.min(...rivals.filter(Boolean)) / own;
      const toPlain = row === 'file' ? ` (${(rivals[0] / own).toFixed(1)}x plain)` : '';
      const toCold = row === 'pillar' ? ` (${(median(this.of('cold', 'bake')) / own).toFixed(1)}x its cold build)` : '';
      const met = target && ratio >= target && (row !== 'file' || rivals[0] / own >= 20);
      const verdict = target ? `${target}x${row === 'file' ? ' (20x)' : ''}, ${met ? 'met' : 'missed'}` : '';
      const times = [own, ...rivals].map((seconds) => (seconds ? `${seconds.toFixed(seconds < 10 ? 2 : 1)} s` : ''));
      return [title, this.of(row, 'bake').length, ...times, `${ratio.toFixed(2)}x${toPlain}${toCold}`, verdict];
    });
    const head = [this.workload, 'Runs', 'bake', 'Plain', 'Tuned', 'skopeo', 'Ratio', 'Target'];
    return [head, head.map(() => '---'), ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  }

  private of(row: Row, contender: Contender) {
    return this.samples.get(`${row} ${contender}`) ?? [];
  }
}
