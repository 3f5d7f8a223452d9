import { Markup } from './markup.js';

export const STYLE = new Markup(`
:root { color-scheme: light dark; --line: #8884; --soft: color-mix(in srgb, CanvasText 68%, Canvas); }
html { scroll-padding-top: 4.5rem; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 67rem; margin: 2.5rem auto; padding: 0 1rem; }
h1 { font-size: 1.9rem; line-height: 1.2; margin-bottom: 1.25rem; }
h2 { margin: 3rem 0 0.75rem; }
h3 { margin: 2rem 0 0; font-size: 1.05rem; }
h1, h2, h3, p, summary, figcaption { overflow-wrap: anywhere; }
p, figcaption { margin: 0.4rem 0; max-width: 52rem; }
.soft, figcaption { color: var(--soft); font-size: 0.875rem; }
.finding { margin: 0.75rem 0; }
header .finding { font-size: 1.1rem; }
.warning, .caveat { border-left: 4px solid #e69f00; padding: 0.4rem 0.8rem; background: #e69f0022; box-sizing: border-box; }
.caveat { border-color: #888; background: #8881; font-size: 0.9rem; margin-top: 1rem; }
nav { position: sticky; top: 0; z-index: 1; display: flex; gap: 1.1rem; overflow-x: auto; white-space: nowrap;
  margin-top: 1.5rem; padding: 0.6rem 0; font-size: 0.85rem; background: Canvas; border-bottom: 1px solid var(--line); }
@media (min-width: 50rem) { nav { flex-wrap: wrap; row-gap: 0.1rem; } }
nav a { text-decoration: none; }
.pages { display: flex; flex-wrap: wrap; gap: 0.3rem 0.9rem; max-width: none; font-variant-numeric: tabular-nums; }
.scroll { overflow-x: auto; background: linear-gradient(to left, Canvas 50%, #0000) right / 3rem 100% no-repeat local,
  linear-gradient(to left, #8889, #0000) right / 1rem 100% no-repeat scroll; }
table { border-collapse: collapse; margin: 1rem 0; font-size: 0.95rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.3rem 1.5rem 0.3rem 0; border-bottom: 1px solid var(--line); vertical-align: top; }
thead th { vertical-align: bottom; }
tbody th { font-weight: 400; }
td { white-space: nowrap; }
td.long { white-space: normal; overflow-wrap: anywhere; min-width: 14rem; }
.theirs { color: var(--soft); font-style: italic; }
figure { margin: 1.75rem 0; }
figure .scroll { width: fit-content; max-width: 100%; background: white; border-radius: 6px; outline: 1px solid var(--line); }
figure svg { display: block; max-width: 100%; min-width: calc(0.8 * var(--width)); height: auto; }
summary { cursor: pointer; padding: 0.45rem 0; }
label { display: block; margin: 0.5rem 0; font-size: 0.9rem; }
.item, .group { border-top: 1px solid var(--line); }
.group > .item { margin-left: 1rem; }
.item[open] { padding-bottom: 1rem; }
.item[open] > summary { font-weight: 600; }
.verdicts { float: right; display: flex; gap: 0.2rem; margin-left: 0.5rem; }
.item > summary::after { content: ''; display: block; clear: both; }
section:has(.only-differing:checked) .alike { display: none; }
.trials { display: grid; gap: 1.25rem 1.5rem; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); margin-top: 0.5rem; }
audio { display: block; width: 100%; max-width: 52rem; height: 2.25rem; margin-top: 0.4rem; }
.mark { border-radius: 0.3rem; padding: 0.05rem 0.4rem; font-size: 0.8rem; white-space: nowrap; background: #8882; }
.verdicts .mark { width: 0.8rem; text-align: center; }
.mark-1 { background: #0072b244; }
.mark-0 { background: #d55e0044; }
@media (max-width: 40rem) {
  h1 { font-size: 1.5rem; }
  header .finding { font-size: 1rem; }
  table { font-size: 0.8rem; }
  th, td { padding-right: 0.7rem; }
  figcaption::before { content: 'Scroll sideways for the rest. '; font-style: italic; }
}
@media print { nav, audio, label { display: none; } figure { break-inside: avoid; } figure svg { min-width: 0; } }
`);
