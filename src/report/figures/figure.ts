// What every figure is, and the look that they share.
import type { Config, TopLevelSpec } from 'vega-lite';
import type { Estimate } from '../../experiments/statistics.js';
import type { Condition } from '../../experiments/zbb/items.js';
import { CONDITION_STYLES, titleOf } from '../names.js';

export interface Figure {
  /** It is saved as `figures/NAME.svg` and `figures/NAME.csv`. */
  name: string;
  title: string;
  caption: string;
  /** The CSV. */
  rows: object[];
  /** Users' text goes in its data and its titles, and never into an expression. */
  spec: TopLevelSpec;
}

/** A part of a specification. Vega-Lite's own unions are too large to compose; it checks them as it compiles. */
export type Part = Record<string, unknown>;

export const INK = '#222222';
export const GREY = '#666666';

const THEME: Config = {
  background: 'white',
  padding: 14,
  font: 'Helvetica, Arial, sans-serif',
  aria: false,
  view: { stroke: null },
  title: { color: INK, fontSize: 13, subtitleColor: GREY, subtitleFontSize: 11.5, subtitlePadding: 4 },
  header: { labelColor: INK, labelFontSize: 13, labelFontWeight: 'bold', title: null },
  axis: {
    domainColor: '#999999',
    tickColor: '#999999',
    gridColor: '#ebebeb',
    labelColor: INK,
    labelFontSize: 11,
    titleColor: INK,
    titleFontSize: 12,
    titleFontWeight: 'normal',
    titlePadding: 7,
    labelFlush: false,
  },
  legend: { labelColor: INK, labelFontSize: 12, titleColor: INK, titleFontSize: 12, titleFontWeight: 'normal' },
  concat: { spacing: 22 },
};

/** A figure that can stand alone: its title is drawn in it, with a `subtitle` that says whose results these are. */
export function figureOf(figure: Omit<Figure, 'spec'> & { subtitle?: string }, body: Part): Figure {
  const { subtitle, ...rest } = figure;
  const title = {
    text: figure.title,
    subtitle,
    anchor: 'start',
    limit: 900,
    fontSize: 15,
    subtitleFontSize: 12,
    offset: 14,
  };
  return { ...rest, spec: { config: THEME, title, ...body } as unknown as TopLevelSpec };
}

export const quantity = (field: string, rest: Part = {}): Part => ({ field, type: 'quantitative', ...rest });

/** An estimate as the columns of a CSV. */
export const columnsOf = ({
  mean,
  standardError,
  interval,
  n,
}: Estimate): Record<'mean' | 'standardError' | 'low' | 'high' | 'n', number | null> => ({
  mean,
  standardError,
  low: interval?.[0] ?? null,
  high: interval?.[1] ?? null,
  n,
});

/** Series by `condition`, each with its own colour and shape, and one legend. */
export function conditionChannels(conditions: Condition[], legend: Part | null): { color: Part; shape: Part } {
  const titles = JSON.stringify(Object.fromEntries(conditions.map((condition) => [condition, titleOf(condition)])));
  const channel = (range: string[]): Part => ({
    field: 'condition',
    type: 'nominal',
    scale: { domain: conditions, range },
    legend: legend && { title: null, labelExpr: `${titles}[datum.value]`, symbolOpacity: 1, ...legend },
  });
  const shapes = ['circle', 'square', 'diamond', 'triangle-up', 'triangle-down', 'cross'];
  return {
    color: channel(conditions.map((condition) => CONDITION_STYLES[condition].colour)),
    shape: channel(conditions.map((condition) => shapes[Object.keys(CONDITION_STYLES).indexOf(condition)])),
  };
}

/** A dashed line across a panel. */
export const guide = (channel: 'x' | 'y', at: number, color = GREY): Part => ({
  data: { values: [{}] },
  mark: { type: 'rule', color, strokeDash: [4, 3], strokeWidth: 1.2 },
  encoding: { [channel]: { datum: at, type: 'quantitative' } },
});
