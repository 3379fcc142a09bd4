import { Html } from './html.ts';

export const style = new Html(`
:root { color-scheme: light dark; --faint: light-dark(#59636e, #9aa4af); --line: light-dark(#e3e7eb, #30363d); }
body { font: 14px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 2rem 0 .5rem; font-size: 1.1rem; overflow-wrap: anywhere; }
small, .note { color: var(--faint); font-weight: normal; }
pre { padding: .75rem; border-left: 4px solid #d1242f; background: #d1242f14; white-space: pre-wrap; }
pre, .row > span { overflow-wrap: anywhere; }
.figures { display: flex; flex-wrap: wrap; gap: .5rem 3rem; margin: 1rem 0; }
.figures b { display: block; font-size: 1.4rem; }
.row { display: grid; grid-template-columns: minmax(0, 5fr) minmax(0, 4fr) 5rem 5.5rem; }
.row { gap: 1rem; align-items: center; padding: .15rem 0; }
.row > :nth-child(3) { text-align: right; font-variant-numeric: tabular-nums; }
details, section > .row { border-top: 1px solid var(--line); }
summary { cursor: pointer; font-weight: 600; }
summary > :first-child::before { content: "\\25B8\\A0"; }
details[open] > summary > :first-child::before { content: "\\25BE\\A0"; }
details > div > :first-child, .note { padding-left: 1.25rem; margin: 0; overflow-wrap: anywhere; }
.track { display: block; height: .7rem; background: var(--line); border-radius: 2px; }
.bar { display: block; height: 100%; min-width: 2px; border-radius: 2px; background: #2f81f7; }
.bar.cached { background: #2da44e; }
.bar.unchanged, .bar.unfinished { background: #8c959f; }
.bar.failed { background: #d1242f; }
@media (max-width: 40rem) { .row { grid-template-columns: minmax(0, 3fr) minmax(0, 1fr) 4rem 5rem; gap: .4rem; } }
`);
