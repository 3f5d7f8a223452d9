// Attention to the first frames of the query: the paper's figure 20.
import type { Attention } from '../../experiments/analysis/result.js';
import { range } from '../../lists.js';
import { byCondition, CONDITION_STYLES, titleOf } from '../names.js';
import { mapsOverCurves, mapWidth, onsetAxis } from './affinities.js';
import { curvePanel } from './estimates.js';
import { columnsOf, conditionChannels, type Figure, figureOf, quantity } from './figure.js';
import { heatPanel } from './heat.js';

export function attentionFigure(attention: Attention, frameSeconds: number, model: string): Figure {
  const { layer, laterFrames } = attention;
  const conditions = byCondition(attention.conditions);
  const axis = onsetAxis(frameSeconds);
  const cells = conditions.flatMap(([condition, { weights }]) =>
    weights.flatMap((row, frame) => row.map((mean, n) => ({ condition, offset: n + 1, frame, mean }))),
  );
  const curves = conditions.flatMap(([condition, { scores }]) =>
    scores.map((score, frame) => ({ condition, offset: 'all', frame, ...columnsOf(score) })),
  );
  const most = cells.reduce((largest, { mean }) => Math.max(largest, mean), 0);
  const maps = conditions.map(([condition, { weights }], n) => ({
    title: { text: titleOf(condition), color: CONDITION_STYLES[condition].colour },
    ...heatPanel({
      values: range(laterFrames).map((offset) => weights.map((row) => row[offset])),
      x: { title: axis, first: 0, step: 1 },
      y: { title: n === 0 ? 'Attended from (frames later)' : null, first: 1 },
      colouring: { title: 'Attention weight', scheme: 'cividis', domain: [0, most] },
      size: [mapWidth(conditions.length), 168],
    }),
  }));
  const curve = curvePanel(curves, {
    x: quantity('frame', { title: axis, scale: { nice: false }, axis: { grid: false, tickMinStep: 1, tickCount: 12 } }),
    y: { title: ['Attention weight, mean', `of the next ${laterFrames} frames`], axis: { tickCount: 5 } },
    series: conditionChannels(
      conditions.map(([condition]) => condition),
      { orient: 'right' },
    ),
    band: true,
    size: [690, 150],
  });
  const about = {
    name: 'attention',
    title: 'Attention to the first frames of the query',
    subtitle: `${model}, layer ${layer}, mean of its heads`,
    caption:
      'Above, the weight that each later frame gives a frame of the query (figure 20 of the paper). Below, its mean ' +
      `over the next ${laterFrames} frames (equation 9), with 95% intervals.`,
    rows: [...curves, ...cells],
  };
  return figureOf(about, mapsOverCurves(maps, curve));
}
