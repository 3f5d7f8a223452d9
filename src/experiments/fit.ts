// Fits the perception vector on the turn-by-turn queries. Memory stays bounded: one pass records tokens and
// affinities, the thresholds are chosen from those, and a second pass replays the tokens to sum the two classes.
import { addTo, type ClassSums, emptySums, meanDifference } from '../analysis/class-sums.js';
import {
  checkLabelOptions,
  type LabelOptions,
  labelFrames,
  logMeanOver,
  type ScoredFrame,
  type State,
} from '../analysis/labels.js';
import { loudFrames } from '../audio/levels.js';
import { readAudio } from '../audio/read.js';
import { framesIn, framesOver, samplesIn, track } from '../conversation/clock.js';
import { play, withBatch } from '../conversation/play.js';
import { range } from '../lists.js';
import type { Batch, DuplexModel, InputFrame, Pass } from '../models/duplex.js';
import { tally } from '../progress.js';
import { resolveSchedule } from '../steering/steering.js';
import { PAUSE_SECONDS } from '../steering/trigger.js';
import { encodeVector, identityOf, type PerceptionVector, type Schedule } from '../steering/vector.js';
import { sampleStimuli } from '../stimuli/sample.js';
import { builtInStimuli, type Stimulus } from '../stimuli/stimuli.js';
import { inGroups, widthOf } from './groups.js';
import { type BatchJobOptions, type Job, leadInOf, openJob, RESULT_OUTPUTS } from './job.js';
import { type Results, saveResults } from './results.js';

export interface FitOptions extends BatchJobOptions, LabelOptions, Partial<Schedule> {}

export interface FitResult {
  settings: {
    limit: number | null;
    conversations: number;
    leadInSeconds: number;
    labelLayers: [number, number];
    batch: number;
  };
  labels: PerceptionVector['fit']['labels'];
  /** The one that `vector.gguf` carries. */
  schedule: Schedule;
  /** The vector's length at each layer. */
  norms: number[];
}

/** The model's time to answer each query (appendix A.1). */
const SILENCE_SECONDS = 10;
/** No query takes longer. */
const SPEECH_SECONDS = 20;

interface Turn {
  id: string;
  frames: InputFrame[];
  /** The user's first and last loud frames. */
  userTalks: [number, number];
}

type RecordedFrame = ScoredFrame & Pick<Pass, 'textToken' | 'audioCodes'>;

async function encodeTurns({ model, onProgress }: Job, stimuli: Stimulus[], leadInSeconds: number): Promise<Turn[]> {
  const advance = tally('Encoding turn-by-turn queries', stimuli.length, onProgress);
  const turns: Turn[] = [];
  for (const { id, audioPath } of stimuli) {
    const [start, speech] = [samplesIn(model, leadInSeconds), await readAudio(audioPath, model.sampleRate)];
    const audio = track(model, framesOver(model, start + speech.length) + framesIn(model, SILENCE_SECONDS), [
      start,
      speech,
    ]);
    const loud = loudFrames(audio, model.frameSamples);
    turns.push({ id, frames: model.encode(audio), userTalks: [loud.indexOf(true), loud.lastIndexOf(true)] });
    advance();
  }
  return turns;
}

/** The last frame has no perception affinity, so neither pass plays it. */
const framesToPlay = ({ frames }: Turn): number => frames.length - 1;

function record({ model }: Job, batch: Batch, turns: Turn[], onPass: () => void): RecordedFrame[][] {
  const { labelLayers } = model.preset;
  const recorded = turns.map((): RecordedFrame[] => []);
  // The model is talking until a pause in its text, which needs no audio to be decoded.
  const lastWord = turns.map(() => -Infinity);
  const scripts = turns.map((turn) => ({ frames: turn.frames, to: framesToPlay(turn) }));
  for (const [slot, pass] of play(batch, scripts, { lens: true })) {
    const { frame, text, textToken, audioCodes, logGeneration = [], logPerception = [] } = pass;
    if (text) lastWord[slot] = frame;
    const [first, last] = turns[slot].userTalks;
    const user = frame >= first && frame <= last ? 'user' : null;
    recorded[slot].push({
      textToken,
      audioCodes,
      logGeneration: logMeanOver(logGeneration, labelLayers),
      logPerception: logMeanOver(logPerception, labelLayers),
      talker: frame - lastWord[slot] < framesIn(model, PAUSE_SECONDS) ? 'model' : user,
    });
    onPass();
  }
  return recorded;
}

function replay(
  { model }: Job,
  batch: Batch,
  conversations: { turn: Turn; recorded: RecordedFrame[]; states: (State | undefined)[] }[],
  onPass: () => void,
): ClassSums {
  const sums = emptySums(model.layerCount, model.width);
  const scripts = conversations.map(({ turn, recorded }) => ({
    frames: turn.frames,
    to: framesToPlay(turn),
    intervene: (frame: number) => ({ force: recorded[frame] }),
  }));
  for (const [slot, { frame, layers }] of play(batch, scripts, { layers: range(model.layerCount) })) {
    const state = conversations[slot].states[frame];
    if (state) addTo(sums[state], layers);
    onPass();
  }
  return sums;
}

/** Fits the perception vector of every layer, and writes it to `vector.gguf` in the run folder. */
export async function fit(model: DuplexModel, options: FitOptions): Promise<Results & { fit: FitResult }> {
  checkLabelOptions(options);
  const job = openJob(model, options, [...RESULT_OUTPUTS, 'vector.gguf']);
  const { folder } = job;
  const { labelLayers } = model.preset;
  const leadInSeconds = leadInOf(model, options);
  const schedule = resolveSchedule(model, model.preset, options);
  const stimuli = sampleStimuli(builtInStimuli().turns, options.limit, job.settings.seed);
  const chosen = { limit: options.limit ?? null, conversations: stimuli.length, leadInSeconds, labelLayers };
  const batch = widthOf(
    job,
    'fit',
    { items: stimuli.length, frames: framesIn(model, leadInSeconds + SPEECH_SECONDS + SILENCE_SECONDS), slotsEach: 1 },
    options.batch,
  );
  const settings = { ...chosen, batch };
  folder.claim('fit', { ...settings, ...schedule });

  const turns = await encodeTurns(job, stimuli, leadInSeconds);
  const eachGroup = <T>(
    task: string,
    key: unknown,
    run: (slots: Batch, group: Turn[], onPass: () => void) => T,
  ): Promise<T[]> =>
    inGroups(job, turns, {
      stage: 'fit',
      task,
      width: batch,
      passesOf: framesToPlay,
      keyOf: (group) => [key, group],
      run: (group, onPass) =>
        withBatch(model, { slots: batch, frames: Math.max(...group.map(framesToPlay)) }, (slots) => {
          for (const [slot, { id }] of group.entries()) slots.start(slot, { ...job.settings, item: id });
          return run(slots, group, onPass);
        }),
    });

  const recordings = (await eachGroup('Reading the lens', 'record', (...args) => record(job, ...args))).flat();
  const { stateOf, summary: labels } = labelFrames(recordings.flat(), options);
  // Only now, so that labels which fail can be changed without recording again.
  folder.claim('labels', { labels: labels.method, thresholds: labels.logThresholds });

  const parts = await eachGroup('Summing the two states', labels, (slots, group, onPass) => {
    const recordedOf = (turn: Turn): RecordedFrame[] => recordings[turns.indexOf(turn)];
    const conversations = group.map((turn) => ({
      turn,
      recorded: recordedOf(turn),
      states: recordedOf(turn).map(stateOf),
    }));
    return replay(job, slots, conversations, onPass);
  });
  const sums = emptySums(model.layerCount, model.width);
  for (const part of parts) {
    for (const state of ['perceptive', 'generative'] as const)
      addTo(sums[state], part[state].layers, part[state].frames);
  }

  const directions = meanDifference(sums);
  folder.claim('vector', { vector: identityOf(directions) });
  const fitted = { labels, settings: { ...settings, ...job.settings, ...model.info } };
  folder.write('vector.gguf', await encodeVector({ directions, model: model.info, schedule, fit: fitted }));
  const result = { settings, labels, schedule, norms: directions.map((direction) => Math.hypot(...direction)) };
  return saveResults(job, { fit: result });
}
