import type { BuiltImage } from '../build/options.ts';
import { messageOf } from '../errors.ts';
import { summarizeLayers } from '../inspect/layers.ts';
import { formatPlatform } from '../oci/manifest.ts';
import { formatDuration, formatSize } from '../progress/format.ts';
import { html, type Html } from './html.ts';
import { style } from './style.ts';
import type { TimedTask } from './timeline.ts';

export type Outcome = { readonly images: readonly BuiltImage[] } | { readonly error: unknown };

/** One page with no script and no outside file. */
export function reportPage(tasks: readonly TimedTask[], outcome: Outcome): string {
  const total = tasks.reduce((last, task) => Math.max(last, endOf(task)), 1);
  const states = tasks.flatMap((task) => task.states);
  const commands = tasks.flatMap((task) => task.commands);
  const figures = {
    elapsed: formatDuration(total),
    'tasks cached': `${tasks.filter((task) => task.outcome === 'cached').length} of ${tasks.length}`,
    'package commands cached': `${commands.filter(({ cached }) => cached).length} of ${commands.length}`,
    'states changed': `${states.filter((state) => state.outcome === 'changed').length} of ${states.length}`,
  };
  const title = 'error' in outcome ? 'Build failed' : `Built ${outcome.images.map((i) => i.recipe.name).join(', ')}`;
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
      <title>${title}</title>
      <style>
        ${style}
      </style>
      <h1>${title}</h1>
      <div class="figures">
        ${Object.entries(figures).map(([name, value]) => html`<div><b>${value}</b>${name}</div>`)}
      </div>
      ${'error' in outcome ? html`<pre>${messageOf(outcome.error)}</pre>` : undefined}
      <h2>Timeline</h2>
      ${tasks.map((task) => taskSection(task, total))}
      ${'images' in outcome ? outcome.images.map(layerSection) : undefined}
    </html> `.markup;
}

function endOf({ start, end, states }: TimedTask): number {
  const last = states.at(-1);
  return end ?? (last ? last.start + last.milliseconds : start);
}

function taskSection(task: TimedTask, total: number): Html {
  const timed = (name: Html, start: number, length: number, outcome: string): Html =>
    cells(name, bar(start / total, length / total, outcome), formatDuration(length), outcome);
  const heading = timed(html`${task.subject}: ${task.task}`, task.start, endOf(task) - task.start, task.outcome);
  const remarks = [
    ...(task.reason ? [`Ran because: ${task.reason}`] : []),
    ...task.commands.map(({ command, cached }) => `${cached ? 'Cached' : 'Ran'}: ${command}`),
    ...task.notes,
  ];
  if (remarks.length + task.states.length === 0) return html`<section><div class="row">${heading}</div></section> `;
  const states = task.states.map((state) => {
    const name = html`${state.id} <small>${state.function} in ${state.sls}</small>`;
    return html`<div class="row">${timed(name, state.start, state.milliseconds, state.outcome)}</div> `;
  });
  const notes = remarks.map((text) => html`<p class="note">${text}</p> `);
  return html`<details open>
    <summary class="row">${heading}</summary>
    ${states}${notes}
  </details> `;
}

function layerSection(built: BuiltImage): Html {
  const layers = summarizeLayers(built);
  const total = layers.reduce((sum, { size }) => sum + size, 0);
  const rows = layers.map(({ madeBy, digest, size }) => {
    const name = html`${madeBy} <small>${digest.slice(7, 19)}</small>`;
    const share = `${Math.round((100 * size) / total)}%`;
    return html`<div class="row">${cells(name, bar(0, size / total, 'layer'), formatSize(size), share)}</div> `;
  });
  const about = `${formatPlatform(built.image.platform)}, ${formatSize(total)} compressed`;
  return html`<h2>Layers of ${built.recipe.name} <small>${about}</small></h2>
    <section>${rows}</section> `;
}

function cells(...values: (Html | string)[]): Html {
  return html`${values.map((value) => html`<span>${value}</span>`)}`;
}

/** `from` and `length` are fractions of the track. */
function bar(from: number, length: number, kind: string): Html {
  const [left, width] = [from, length].map((fraction) => `${(100 * fraction).toFixed(2)}%`);
  return html`<span class="track"><span class="bar ${kind}" style="margin-left:${left};width:${width}"></span></span>`;
}
