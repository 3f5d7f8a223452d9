// How well the two classes separate at each layer, on held-out conversations (appendix D).
import { STATES, type State, type StateOf } from '../../analysis/labels.js';
import { type Axes, DIRECTIONS, fitAxes, project } from '../../analysis/pca.js';
import { rounded } from '../../analysis/tables.js';
import { play } from '../../conversation/play.js';
import { chunksOf, range, sum } from '../../lists.js';
import type { Batch, Pass } from '../../models/duplex.js';
import { tally } from '../../progress.js';
import { uniformOf } from '../../random.js';
import type { Job } from '../job.js';
import { inTurnGroups, type RecordedTurn, replayOf, withTurns } from '../turns.js';
import { estimateOf } from './estimates.js';
import type { LayerPca, Pca } from './result.js';

/** The fitted frames are held in memory: 134 MB at 32 layers of width 4096. */
const FITTED = { conversations: 32, frames: 256 };
/** Only their projections are kept. */
const HELD_OUT = { conversations: 48, frames: 1536 };
/** Of each class, at each layer. */
const SHOWN_POINTS = 100;

interface SampledTurn extends RecordedTurn {
  /** As many frames of one class as of the other. */
  sample: Record<State, number[]>;
}

/** A conversation's sampled frames, in the sample's order. */
type Read<T> = Record<State, T[]>;

const byState = <T>(make: (state: State) => T): Record<State, T> => ({
  perceptive: make('perceptive'),
  generative: make('generative'),
});

const countFrames = (turns: readonly SampledTurn[]): number =>
  sum(turns.map(({ sample }) => 2 * sample.perceptive.length));

/** Each conversation gets an equal share of `frames`, or as many as its smaller class allows. */
function sampled(turns: readonly RecordedTurn[], frames: number, stateOf: StateOf, seed: number): SampledTurn[] {
  return turns.map((turn) => {
    const order = range(turn.recorded.length).map((frame) => ({ frame, key: uniformOf(seed, 'pca', turn.id, frame) }));
    const shuffled = order.sort((a, b) => a.key - b.key).map(({ frame }) => frame);
    const members = byState((state) => shuffled.filter((frame) => stateOf(turn.recorded[frame]) === state));
    const each = Math.min(
      Math.floor(frames / (2 * turns.length)),
      members.perceptive.length,
      members.generative.length,
    );
    return { ...turn, sample: byState((state) => members[state].slice(0, each)) };
  });
}

const endOf = ({ sample }: SampledTurn): number => Math.max(...sample.perceptive, ...sample.generative) + 1;

function readSamples<T>(
  { model }: Job,
  batch: Batch,
  turns: SampledTurn[],
  keep: (layers: Pass['layers']) => T,
  onPass: () => void,
): Read<T>[] {
  const read = turns.map(() => byState((): T[] => []));
  const scripts = turns.map((turn) => replayOf(turn, 0, endOf(turn)));
  for (const [slot, { frame, layers }] of play(batch, scripts, { layers: range(model.layerCount) })) {
    for (const state of STATES) {
      const place = turns[slot].sample[state].indexOf(frame);
      if (place >= 0) read[slot][state][place] = keep(layers);
    }
    onPass();
  }
  return read;
}

function fitLayers(job: Job, turns: SampledTurn[], width: number): Axes[] {
  const { model, onProgress } = job;
  const onPass = tally('Sampling hidden states', sum(turns.map(endOf)), onProgress);
  const read = chunksOf(turns, width).flatMap((group) =>
    withTurns(job, group, group.length, (batch) => readSamples(job, batch, group, (layers) => layers, onPass)),
  );
  const advance = tally('Finding principal components', model.layerCount, onProgress);
  return range(model.layerCount).map((layer) => {
    const axes = fitAxes(byState((state) => read.flatMap((frames) => frames[state].map((layers) => layers[layer]))));
    advance();
    return axes;
  });
}

/** `places` holds each conversation's frames as [layer][direction]. */
function describeLayer(layer: number, axes: Axes, ids: string[], places: Read<number[][]>[]): LayerPca {
  const framesOf = (state: State): { id: string; rank: number; place: number[] }[] =>
    places.flatMap((read, n) => read[state].map((layers, rank) => ({ id: ids[n], rank, place: layers[layer] })));
  const frames = STATES.flatMap((state) => framesOf(state).map((frame) => ({ ...frame, state })));
  const accuracies = DIRECTIONS.map((name, direction) => {
    const isRight = frames.map(({ state, place }) => Number(place[direction] > 0 === (state === 'perceptive')));
    return [
      name,
      estimateOf(
        isRight,
        frames.map(({ id }) => id),
      ),
    ];
  });
  return {
    layer,
    explainedVariance: [rounded(axes.explainedVariance[0]), rounded(axes.explainedVariance[1])],
    // Every conversation gives one point before any gives a second.
    points: byState((state) =>
      framesOf(state)
        .sort((a, b) => a.rank - b.rank)
        .slice(0, SHOWN_POINTS)
        .map(({ place }): [number, number] => [rounded(place[0]), rounded(place[1])]),
    ),
    accuracy: Object.fromEntries(accuracies),
  };
}

/** Undefined unless at least two conversations have frames of both classes. */
export async function separation(
  job: Job,
  turns: RecordedTurn[],
  stateOf: StateOf,
  width: number,
): Promise<Pca | undefined> {
  const usable = turns.filter(({ recorded }) =>
    STATES.every((state) => recorded.some((frame) => stateOf(frame) === state)),
  );
  const cut = Math.min(Math.floor(usable.length / 2), FITTED.conversations);
  if (cut === 0) return undefined;
  const { seed } = job.settings;
  const fitted = sampled(usable.slice(0, cut), FITTED.frames, stateOf, seed);
  const heldOut = sampled(usable.slice(cut, cut + HELD_OUT.conversations), HELD_OUT.frames, stateOf, seed);

  const key = ['axes', width, fitted];
  const axes = await job.folder.stage('analysis', key, () => fitLayers(job, fitted, width));
  const places = await inTurnGroups(job, heldOut, {
    stage: 'analysis',
    task: 'Projecting held-out states',
    width: Math.min(width, heldOut.length),
    key,
    run: (batch, group, onPass) =>
      readSamples(job, batch, group, (layers) => axes.map((of, layer) => project(of, layers[layer])), onPass),
  });
  const ids = heldOut.map(({ id }) => id);
  return {
    fitted: { conversations: fitted.length, frames: countFrames(fitted) },
    heldOut: { conversations: heldOut.length, frames: countFrames(heldOut) },
    layers: axes.map((of, layer) => describeLayer(layer, of, ids, places.flat())),
  };
}
