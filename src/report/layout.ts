// Sections as HTML, in a page that has no scripts and can ask for nothing but its audio.
import type { Figure } from './figures/figure.js';
import type { Drawn } from './files.js';
import { html, Markup } from './markup.js';
import { type Block, present, type Section, type Table } from './section.js';
import { STYLE } from './style.js';

/** The figures of a page, and the way from it to the run folder. */
export interface Drawings {
  drawn: Map<Figure, Drawn>;
  root?: string;
}

export const figuresIn = (sections: Section[]): Figure[] =>
  sections
    .flatMap(({ blocks, details = [] }) => present([...blocks, ...details]))
    .flatMap((block) => (typeof block === 'object' && 'figure' in block ? block.figure : []));

export const paragraphs = (texts: string[], kind: string): Markup[] =>
  texts.map((text) => html`<p class="${kind}">${text}</p>\n`);

/** A short cell stays on one line, so that a narrow screen scrolls the table and does not break a number. */
const cell = (text: string): Markup => html`<td${text.length > 32 ? html` class="long"` : ''}>${text}</td>`;

const row = ([title, ...cells]: string[]): Markup =>
  html`<tr${title.endsWith(', paper') ? html` class="theirs"` : ''}><th scope="row">${title}</th>${cells.map(cell)}</tr>\n`;

export const table = ([header, ...rows]: Table): Markup =>
  html`<div class="scroll" tabindex="0"><table>
<thead><tr>${header.map((title) => html`<th scope="col">${title}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody></table></div>\n`;

export function figure(shown: Figure, { drawn, root = '' }: Drawings): Markup {
  const { svg, stem } = drawn.get(shown) as Drawn;
  // A narrow screen shrinks it a little, and then scrolls.
  const width = / width="(\d+)/.exec(svg)?.[1];
  const files = stem
    ? html`<a href="${root}${stem}.svg">SVG</a> · <a href="${root}${stem}.csv">CSV</a>`
    : 'Its files were not saved, because this folder has a “figures” that bargein did not write.';
  return html`<figure id="figure-${shown.name}">
<div class="scroll" tabindex="0" role="img" aria-label="${shown.title}" style="--width: ${width}px">${new Markup(svg)}</div>
<figcaption>${shown.caption} ${files}</figcaption>
</figure>\n`;
}

function block(content: Block, drawings: Drawings): Markup {
  if (typeof content === 'string') return html`<p>${content}</p>\n`;
  if ('table' in content) return table(content.table);
  if ('figure' in content) return figure(content.figure, drawings);
  return 'note' in content ? html`<p class="soft">${content.note}</p>\n` : html`<h3>${content.heading}</h3>\n`;
}

/** Its first sentence is the verdict, if more follow. */
export function finding(text: string): Markup {
  const [, verdict, rest] = /^([^\d]*?\.) (.+)$/s.exec(text) ?? [];
  return html`<p class="finding">${verdict ? html`<strong>${verdict}</strong> ${rest}` : text}</p>\n`;
}

export const findingsOf = ({ warnings = [], findings }: Section): Markup =>
  html`${paragraphs(warnings, 'warning')}${findings.map(finding)}`;

export interface Chapter {
  id: string;
  title: string;
  content: Markup;
}

/** `withFindings` is false for a section whose findings open the page. */
export const chapterOf = (section: Section, drawings: Drawings, withFindings = true): Chapter => ({
  id: section.id,
  title: section.title,
  content: html`${withFindings ? findingsOf(section) : ''}${present([
    ...section.blocks,
    ...(section.details ?? []),
  ]).map((content) => block(content, drawings))}`,
});

export const showSetting = (value: unknown): string =>
  Array.isArray(value) ? value.join(', ') : String(value ?? 'none');

export const settingsChapter = (settings: Iterable<[string, unknown]>): Chapter => ({
  id: 'settings',
  title: 'Settings',
  content: html`<details><summary>Every setting of this run</summary>
${table([['Setting', 'Value'], ...[...settings].map(([name, value]) => [name, showSetting(value)])])}</details>`,
});

export const player = (path: string, label: string, fragment = ''): Markup =>
  html`<audio controls preload="none" src="${path.split('/').map(encodeURIComponent).join('/')}${fragment}" aria-label="${label}"></audio>`;

export const documentOf = (title: string, opening: Markup, chapters: Chapter[]): string =>
  html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="bargein">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; media-src 'self' file:; img-src data:">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${STYLE}</style>
<header>
<h1>${title}</h1>
${opening}
</header>
<nav aria-label="Contents">${chapters.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
<main>
${chapters.map(({ id, title, content }) => html`<section id="${id}">\n<h2>${title}</h2>\n${content}</section>\n`)}
</main>
</html>
`.source;
