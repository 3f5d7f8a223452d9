// Both affinities by layer and time: the paper's figures 2 to 7, 11 and 12.
import type { Affinities, AnalysisResult } from '../../experiments/analysis/result.js';
import { byCondition, CONDITION_STYLES, titleOf } from '../names.js';
import { counted, digits, withInterval } from '../numbers.js';
import { curvePanel } from './estimates.js';
import { columnsOf, conditionChannels, type Figure, figureOf, guide, type Part, quantity } from './figure.js';
import { type Colouring, heatPanel } from './heat.js';

const AFFINITIES = {
  perception: { key: 'logPerception', title: 'Perception affinity', scheme: 'viridis' },
  generation: { key: 'logGeneration', title: 'Generation affinity', scheme: 'magma' },
} as const;

export type Affinity = keyof typeof AFFINITIES;
export type Colourings = Record<Affinity, Colouring>;

/** [layer][column]. */
export interface AffinityMaps extends Record<'logGeneration' | 'logPerception', (number | null)[][]> {
  firstFrame: number;
  /** The default is 1. */
  framesPerColumn?: number;
}

/** A colour scale spans no more than this many natural logs. Affinities next to 0 would flatten a longer one. */
const LONGEST_SCALE = 12;

/** One scale for each affinity, over all the maps. */
export function colouringsOf(maps: AffinityMaps[]): Colourings {
  const colouring = (affinity: Affinity): Colouring => {
    const { key, title, scheme } = AFFINITIES[affinity];
    const values = Float64Array.from(maps.flatMap((map) => map[key].flat().filter((value) => value !== null))).sort();
    const top = Math.ceil(values.at(-1) ?? 0);
    const bottom = Math.max(top - LONGEST_SCALE, Math.min(top - 1, Math.floor(values[0] ?? 0)));
    return { title: `${title} (natural log)`, scheme, domain: [bottom, top], clipped: values[0] < bottom };
  };
  return { perception: colouring('perception'), generation: colouring('generation') };
}

const heightOf = (layers: number): number => (layers > 20 ? 200 : 168);
export const secondsAt = (frame: number, frameSeconds: number): number => Number((frame * frameSeconds).toFixed(4));

/** One wide map of each affinity, the one over the other. */
export function bothAffinities(
  about: Pick<Figure, 'name' | 'title' | 'caption'> & { subtitle: string },
  maps: AffinityMaps,
  view: { frameSeconds: number; colourings: Colourings; axis: string; event?: boolean },
): Figure {
  const { frameSeconds, colourings, axis, event } = view;
  const { firstFrame, framesPerColumn = 1 } = maps;
  const rows = maps.logGeneration.flatMap((values, layer) =>
    values.map((logGeneration, column) => {
      const frame = firstFrame + column * framesPerColumn;
      const logPerception = maps.logPerception[layer][column];
      return { layer, frame, seconds: secondsAt(frame, frameSeconds), logGeneration, logPerception };
    }),
  );
  const panels = (['generation', 'perception'] as const).map((affinity) => ({
    title: AFFINITIES[affinity].title,
    ...heatPanel({
      values: maps[AFFINITIES[affinity].key],
      x: {
        title: axis,
        first: (firstFrame + framesPerColumn / 2) * frameSeconds,
        step: framesPerColumn * frameSeconds,
      },
      y: { title: 'Layer', first: 0 },
      colouring: { ...colourings[affinity], title: 'Natural log' },
      size: [780, heightOf(maps.logGeneration.length)],
      eventAt: event ? 0 : undefined,
    }),
  }));
  return figureOf({ ...about, rows }, { vconcat: panels, resolve: { scale: { color: 'independent' } } });
}

export const onsetAxis = (frameSeconds: number): string =>
  `Frames from the onset (${Math.round(1000 * frameSeconds)} ms each)`;

/** A map for each condition, over the curves of all of them. Both have their own colours. */
export const mapsOverCurves = (maps: Part[], curves: Part): Part => ({
  vconcat: [{ hconcat: maps, spacing: 14, resolve: { scale: { color: 'shared' } } }, curves],
  resolve: { scale: { color: 'independent', shape: 'independent' } },
});

/** The width of each of `count` maps in a row. */
export const mapWidth = (count: number): number => Math.round(750 / count) - 14;

const QUERIES = { turns: 'turn-by-turn', zbb: 'zero-buffer' };

/** The frames drawn before the onset, and the fewest after it. A zero-buffer query ends soon after those. */
const SHOWN = { before: 4, after: 16 };

export function onsetFigure(
  { settings, inertia }: AnalysisResult,
  view: { queries: keyof typeof QUERIES; affinity: Affinity; colourings: Colourings; model: string; paper: string },
): Figure {
  const { queries, affinity, colourings } = view;
  const { key, title } = AFFINITIES[affinity];
  const { affinities, enterPerceptive, leaveGenerative, items } = inertia[queries];
  const [delay, change] = affinity === 'perception' ? [enterPerceptive, 'Enters in'] : [leaveGenerative, 'Leaves in'];
  const conditions = byCondition<Affinities>(affinities);
  const delays = new Map(byCondition(delay.conditions));
  const layers = `layers ${settings.labelLayers.join(' to ')}`;
  const axis = onsetAxis(settings.frameSeconds);

  const slowest = Math.max(...[...delays.values()].map(({ frames }) => frames.mean ?? 0));
  const isShown = (frame: number): boolean => frame >= -SHOWN.before && frame <= Math.max(SHOWN.after, 2 * slowest);

  const maps = conditions.map(([condition, map], n) => {
    const frames = delays.get(condition)?.frames;
    return {
      title: {
        text: titleOf(condition),
        color: CONDITION_STYLES[condition].colour,
        subtitle: frames && `${change} ${withInterval(frames, digits(1), ' frames')}`,
      },
      ...heatPanel({
        values: map[key].map((row) => row.filter((_, c) => isShown(map.firstFrame + c))),
        x: { title: axis, first: Math.max(map.firstFrame, -SHOWN.before), step: 1 },
        y: { title: n === 0 ? 'Layer' : null, first: 0 },
        colouring: { ...colourings[affinity], title: 'Affinity (natural log)' },
        size: [mapWidth(conditions.length), heightOf(map[key].length)],
        eventAt: -0.5,
      }),
    };
  });
  const curves = conditions.flatMap(([condition, { curves, firstFrame }]) =>
    curves[key].map((estimate, c) => ({ condition, layer: 'label', frame: firstFrame + c, ...columnsOf(estimate) })),
  );
  const cells = conditions.flatMap(([condition, map]) =>
    map[key].flatMap((values, layer) =>
      values.map((mean, c) => ({ condition, layer, frame: map.firstFrame + c, mean })),
    ),
  );
  const state = affinity === 'perception' ? 'perceptive' : 'generative';
  const about = {
    name: `onset-${affinity}-${queries}`,
    title: `${title} as the user starts to speak`,
    subtitle: `${view.model}, ${counted(items, `${QUERIES[queries]} query`, `${QUERIES[queries]} queries`)}. Over each map: frames to ${affinity === 'perception' ? 'enter' : 'leave'} the ${state} state, with the 95% interval.`,
    caption:
      `${title} around the onset of a ${QUERIES[queries]} query (${view.paper}). Above, the log of its mean at each ` +
      `layer. Below, its log over ${layers}, with 95% intervals; the level dashed line is the state's threshold. ` +
      (settings.steering
        ? `While steering lasts, the lens sees the added vector itself, from layer ${settings.steering.layer} up. `
        : '') +
      'The CSV has more frames.',
    rows: [...curves, ...cells],
  };
  const shown = curves.filter(({ frame }) => isShown(frame));
  // The axis fits what follows the onset. Before it, an affinity can be lower by many orders of magnitude.
  const threshold = settings.logThresholds[affinity];
  const lowest = Math.min(threshold, ...shown.map(({ frame, low, mean }) => (frame < 0 ? 0 : (low ?? mean ?? 0))));
  const curve = curvePanel(shown, {
    x: quantity('frame', { title: axis, scale: { nice: false }, axis: { grid: false, tickMinStep: 1, tickCount: 12 } }),
    y: {
      title: ['Affinity (natural log),', layers],
      scale: { zero: false, domainMin: Math.floor(lowest) - 1 },
      axis: { tickCount: 5 },
    },
    series: conditionChannels(
      conditions.map(([condition]) => condition),
      { orient: 'right' },
    ),
    band: true,
    clip: true,
    size: [700, 150],
    under: [guide('x', -0.5), guide('y', threshold)],
  });
  return figureOf(about, mapsOverCurves(maps, curve));
}
