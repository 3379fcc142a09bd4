import type { BuiltImage, CommonOptions } from '../build/options.ts';
import type { Report } from '../progress/events.ts';
import { writeResultFile } from '../result-file.ts';
import { reportPage, type Outcome } from './page.ts';
import { Timeline } from './timeline.ts';

/** Runs a build with the options that it is handed, and writes a page about it, also when it fails. */
export async function withReport<Options extends CommonOptions>(
  file: string,
  options: Options,
  build: (options: Options) => Promise<BuiltImage[]>,
): Promise<BuiltImage[]> {
  const timeline = new Timeline();
  const write = (outcome: Outcome): void => writeResultFile(file, reportPage(timeline.tasks, outcome));
  const onEvent: Report = (event) => {
    timeline.onEvent(event);
    options.onEvent?.(event);
  };
  // A file that cannot be written is told now, and a killed build leaves no earlier report behind.
  write({ error: 'The build did not finish.' });
  const images = await build({ ...options, onEvent }).catch((error: unknown) => {
    write({ error });
    throw error;
  });
  write({ images });
  return images;
}
