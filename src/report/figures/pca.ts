// The two states on each layer's principal components, and how well they separate: the paper's figure 13.
import type { Pca } from '../../experiments/analysis/result.js';
import { counted, percent } from '../numbers.js';
import { curvePanel, SHARE } from './estimates.js';
import { columnsOf, type Figure, figureOf, guide, type Part, quantity } from './figure.js';

const STATES = ['perceptive', 'generative'] as const;

const channel = (field: string, domain: readonly string[], range: string[], legend: Part): Part => ({
  field,
  type: 'nominal',
  scale: { domain, range },
  legend: { title: null, symbolOpacity: 1, labelLimit: 240, ...legend },
});

const heldOut = ({ heldOut }: Pca, model: string): string =>
  `${model}, ${counted(heldOut.conversations, 'held-out conversation')}`;

export function pcaFigure(pca: Pca, model: string): Figure {
  const rows = pca.layers.flatMap(({ layer, points, explainedVariance: [firstVariance, secondVariance] }) =>
    STATES.flatMap((state) =>
      points[state].map(([first, second]) => ({ layer, state, first, second, firstVariance, secondVariance })),
    ),
  );
  const many = pca.layers.length > 12;
  const side = many ? 92 : 124;
  const position = (field: string): Part =>
    quantity(field, { axis: null, scale: { zero: false, nice: false, padding: 6 } });
  const about = {
    name: 'pca',
    title: 'Perceptive and generative frames, on the first two principal components',
    subtitle: `${heldOut(pca, model)}. Across: component 1. Up: component 2. In brackets: their shares of the variance.`,
    caption:
      `A sample of held-out frames at every layer (figure 13 of the paper). The components were fitted on ` +
      `${counted(pca.fitted.conversations, 'other conversation')}. Each panel has its own scales, in arbitrary units.`,
    rows,
  };
  const labels = Object.fromEntries(
    pca.layers.map(({ layer, explainedVariance }) => [
      layer,
      `Layer ${layer} (${explainedVariance.map(percent).join(', ')})`,
    ]),
  );
  return figureOf(about, {
    data: { values: rows.map(({ layer, state, first, second }) => ({ layer, state, first, second })) },
    facet: {
      field: 'layer',
      type: 'ordinal',
      header: {
        labelExpr: `${JSON.stringify(labels)}[datum.value]`,
        labelFontSize: many ? 9.5 : 11,
        labelFontWeight: 'normal',
        labelPadding: 3,
      },
    },
    columns: many ? 8 : 6,
    spacing: 12,
    resolve: { scale: { x: 'independent', y: 'independent' } },
    spec: {
      width: side + 8,
      height: side,
      view: { stroke: '#cccccc' },
      mark: { type: 'circle', size: many ? 9 : 14, opacity: 0.7 },
      encoding: {
        x: position('first'),
        y: position('second'),
        // Neither is a condition's colour, and they differ in lightness too.
        color: channel('state', STATES, ['#56b4e9', '#6a1b6e'], { orient: 'top', symbolSize: 80 }),
      },
    },
  });
}

const DIRECTIONS = {
  meanDifference: 'Difference of the means',
  firstComponent: 'Component 1',
  secondComponent: 'Component 2',
} as const;

export function separationFigure(pca: Pca, model: string): Figure {
  const directions = Object.keys(DIRECTIONS) as (keyof typeof DIRECTIONS)[];
  const rows = directions.flatMap((direction) =>
    pca.layers.map(({ layer, accuracy }) => ({ direction, layer, ...columnsOf(accuracy[direction]) })),
  );
  const legend = { labelExpr: `${JSON.stringify(DIRECTIONS)}[datum.value]` };
  const about = {
    name: 'separation',
    title: 'How well the two states separate',
    subtitle: heldOut(pca, model),
    caption:
      "The share of held-out frames that fall on their own state's side, along three directions, with 95% intervals. " +
      'The difference of the means is the direction of the perception vector. The dashed line is chance.',
    rows,
  };
  return figureOf(
    about,
    curvePanel(rows, {
      x: quantity('layer', { title: 'Layer', scale: { nice: false }, axis: { grid: false, tickMinStep: 1 } }),
      y: { ...SHARE, title: 'Share of frames classed rightly' },
      series: {
        color: channel('direction', directions, ['#222222', '#6a1b6e', '#56b4e9'], legend),
        shape: channel('direction', directions, ['circle', 'square', 'diamond'], legend),
      },
      band: true,
      size: [620, 200],
      under: [guide('y', 0.5)],
    }),
  );
}
