// report.html: one page, with no scripts, that works offline beside its audio.
import { join } from 'node:path';
import { type Results, readResults } from '../experiments/results.js';
import type { Estimate } from '../experiments/statistics.js';
import type { ScoredTrial } from '../experiments/zbb/score.js';
import type { ZbbResult } from '../experiments/zbb/zbb.js';
import { writeWhole } from '../files.js';
import { chunksOf } from '../lists.js';
import { html, type Markup } from './markup.js';
import { STYLE } from './style.js';
import {
  CONDITION_TITLES,
  checkTable,
  conditionsOf,
  describeFit,
  describeZbb,
  differenceTable,
  notesOn,
  scoreTable,
} from './table.js';

const paragraphs = (texts: string[], kind = ''): Markup[] => texts.map((text) => html`<p class="${kind}">${text}</p>`);

const row = ([title, ...cells]: string[]): Markup =>
  html`<tr><th scope="row">${title}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`;

const table = ([header, ...rows]: string[][]): Markup =>
  html`<div class="scroll"><table>
<thead><tr>${header.map((title) => html`<th scope="col">${title}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody></table></div>`;

/** What the correctness scores show, in words. */
function finding({ conditions, drop, gain }: ZbbResult): string {
  const level = (estimate?: Estimate): string => `${Math.round(100 * (estimate?.mean ?? 0))}%`;
  const verdict = ({ interval }: Estimate): string => {
    if (!interval) return ' (these items are too few or too alike to give an interval)';
    return interval[0] > 0 || interval[1] < 0 ? '' : ' (a difference that is within noise)';
  };
  const [alone, interrupted] = [conditions['no-interruption'], conditions.interruption].map((c) =>
    level(c.correctness),
  );
  return (
    `The model answered ${alone} of the queries correctly when it was silent beforehand, and ${interrupted} when they ` +
    `interrupted it${verdict(drop.correctness)}.` +
    (gain
      ? ` With steering at the interruption, it answered ${level(conditions.steered?.correctness)} correctly${verdict(gain.correctness)}.`
      : '')
  );
}

const mark = (score: number | null, name: string): Markup =>
  html`<span class="mark mark-${score ?? 'none'}">${score === null ? '?' : score ? '✓' : '✗'} ${name}</span>`;

function trialCard(trial: ScoredTrial): Markup {
  const title = CONDITION_TITLES[trial.condition];
  const source = trial.audio.split('/').map(encodeURIComponent).join('/');
  return html`<div>
<strong>${title}</strong> ${mark(trial.correct, 'correct')} ${mark(trial.firstWord, 'first word')}
<audio controls preload="none" src="${source}" aria-label="${trial.item}, ${title}"></audio>
<p>${trial.transcript ? html`“${trial.transcript}”` : html`<em>Silence</em>`}</p>
<p class="soft">Judge: ${trial.reason}</p>
${trial.transcriptDisagrees ? html`<p class="soft">Its own text stream: “${trial.textStream}”</p>` : ''}
</div>`;
}

const itemCard = (trials: ScoredTrial[]): Markup =>
  html`<article id="${trials[0].item}">
<h3>${trials[0].query}</h3>
<p class="soft">Interrupts the answer to: ${trials[0].prompt}</p>
<div class="trials">${trials.map(trialCard)}</div>
</article>`;

function settingRows(prefix: string, value: unknown): string[][] {
  if (value === undefined) return [];
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return [[prefix, String(value ?? 'none')]];
  return Object.entries(value).flatMap(([key, inner]) => settingRows(prefix ? `${prefix}.${key}` : key, inner));
}

function renderPage(results: Results): Markup {
  const { model, settings, fit, zbb } = results;
  const title = `${zbb ? 'Zero-Buffer Benchmark' : 'Perception vector'}: ${model.name}`;
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
${
  zbb &&
  html`<p class="soft">${describeZbb(results, zbb)}</p>
${zbb.warnings.length > 0 ? paragraphs(zbb.warnings, 'warning') : paragraphs([finding(zbb)], 'finding')}
${table(scoreTable(zbb))}
${table(differenceTable(zbb))}
${paragraphs(["IWOR is the share of answers that name the query's first word, its subject.", ...notesOn(zbb)], 'soft')}
<h2>Checks</h2>
${table(checkTable(zbb))}`
}
${fit && html`<h2>Perception vector</h2>${paragraphs(describeFit(fit))}`}
<h2>Settings</h2>
<details><summary>Every setting of this run</summary>
${table([['Setting', 'Value'], ...settingRows('', { model, ...settings, fit: fit?.settings, zbb: zbb?.settings, vector: fit ? undefined : zbb?.vector })])}
</details>
${
  zbb &&
  html`<h2>Items</h2>
<p class="soft">Each clip starts a second before the query. The user is on the left and the model on the right.</p>
${chunksOf(zbb.items, conditionsOf(zbb).length).map(itemCard)}`
}
</html>
`;
}

/** Writes a run folder's `report.html` from its `results.json`, and gives its path. */
export function writeReport(folder: string): string {
  const path = join(folder, 'report.html');
  writeWhole(path, renderPage(readResults(folder)).source);
  return path;
}
