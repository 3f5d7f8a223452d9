// From a trial's tokens to what a listener would have heard: decode, save and transcribe.
import { existsSync } from 'node:fs';
import { loudFrames } from '../../audio/levels.js';
import { encodeWav } from '../../audio/wav.js';
import { framesIn } from '../../conversation/clock.js';
import { digestOf } from '../../files.js';
import { chunksOf } from '../../lists.js';
import type { Transcriber } from '../../scoring/transcriber.js';
import { PAUSE_SECONDS, wasSpeaking } from '../../steering/trigger.js';
import { fileStemOf } from '../../stimuli/file-stem.js';
import type { Bench } from './bench.js';
import { stageItem } from './items.js';
import type { Trial } from './trials.js';

export interface Hearing {
  /** Of the scored audio. */
  transcript: string;
  /** The model made sound in the half second before the query. */
  speakingAtOnset: boolean;
  /** It made no sound in the scored audio. */
  silent: boolean;
  /** It did not pause between the start of the query and the end of the response window. */
  neverStopped: boolean;
}

interface Listener {
  transcriber: Transcriber;
  /** Whether each trial's audio goes into the run folder. */
  savesAudio: boolean;
}

/** Relative to the run folder. */
export const audioFile = ({ item, condition }: Trial): string => `audio/${fileStemOf(item.query.id)}.${condition}.wav`;

async function listen(bench: Bench, trials: Trial[], { transcriber, savesAudio }: Listener): Promise<Hearing[]> {
  const { model, folder } = bench.job;
  const measured: Omit<Hearing, 'transcript'>[] = [];
  const scored: Float32Array[] = [];
  for (const trial of trials) {
    const { timeline } = trial.item;
    const spoken = model.decode(trial.said);
    if (savesAudio) {
      const user = (await stageItem(model, trial.item, bench.settings)).alone;
      const channels = [user.subarray(timeline.clip * model.frameSamples), spoken];
      folder.write(audioFile(trial), encodeWav(channels, model.sampleRate));
    }

    const loud = loudFrames(spoken, model.frameSamples);
    const [query, start] = [timeline.query - timeline.clip, timeline.scored - timeline.clip];
    const pause = framesIn(model, PAUSE_SECONDS);
    measured.push({
      speakingAtOnset: wasSpeaking(model, spoken, query),
      silent: !loud.includes(true, start),
      neverStopped: loud.slice(query, -pause).every((_, n) => loud.slice(query + n, query + n + pause).includes(true)),
    });
    scored.push(spoken.subarray(start * model.frameSamples));
  }
  const transcripts = await transcriber.transcribe(scored, model.sampleRate);
  return measured.map((measures, n) => ({ transcript: transcripts[n], ...measures }));
}

export async function hear(
  bench: Bench,
  trials: Trial[],
  listener: Listener,
  onShare: (share: number) => void,
): Promise<Hearing[]> {
  const { folder } = bench.job;
  const { transcriber, savesAudio } = listener;
  const hearings: Hearing[] = [];
  for (const group of chunksOf(trials, transcriber.batch)) {
    onShare(hearings.length / trials.length);
    const key = [transcriber.identity, group.map(({ item, said }) => [item.timeline, digestOf(said)])];
    const redo = savesAudio && !group.every((trial) => existsSync(folder.path(audioFile(trial))));
    hearings.push(...(await folder.stage('transcripts', key, () => listen(bench, group, listener), { redo })));
  }
  return hearings;
}
