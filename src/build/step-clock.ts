/** Tells the times that files get by being written during a step from times that were set on purpose. */
export class StepClock {
  /** In milliseconds. */
  private readonly spans: [from: number, to: number][] = [[Date.now(), Infinity]];

  /** A cached command's files have the times of its own run, and states copy some of them. */
  include(from: number, to: number): void {
    this.spans.push([from, to]);
  }

  /** `mtime` is in whole seconds, from a coarser clock. */
  isIncidental(mtime: number): boolean {
    const time = mtime * 1000;
    return this.spans.some(([from, to]) => time >= from - 2000 && time <= Math.min(to, Date.now()) + 1000);
  }
}
