import { Markup } from './markup.js';

export const STYLE = new Markup(`
:root { color-scheme: light dark; --line: #8884; --soft: color-mix(in srgb, CanvasText 65%, Canvas); }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0.25rem; }
h2 { margin-top: 2.5rem; }
h3 { margin: 0; font-size: 1.1rem; }
p { margin: 0.4rem 0; overflow-wrap: anywhere; }
.soft { color: var(--soft); font-size: 0.875rem; }
.finding { font-size: 1.2rem; max-width: 50rem; margin: 1rem 0; }
.warning { border-left: 4px solid #e69f00; padding: 0.4rem 0.8rem; background: #e69f0022; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.3rem 2rem 0.3rem 0; border-bottom: 1px solid var(--line); vertical-align: top; }
tbody th { font-weight: 400; }
article { border-top: 1px solid var(--line); padding: 1rem 0; }
.trials { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); margin-top: 0.5rem; }
audio { width: 100%; height: 2.25rem; margin-top: 0.4rem; }
.mark { border-radius: 0.3rem; padding: 0.05rem 0.4rem; font-size: 0.8rem; white-space: nowrap; background: #8882; }
.mark-1 { background: #0072b233; }
.mark-0 { background: #d55e0033; }
`);
