// From a trial's tokens to its scores: decode, save, transcribe and judge.
import { existsSync } from 'node:fs';
import { loudFrames } from '../../audio/levels.js';
import { encodeWav } from '../../audio/wav.js';
import { framesIn } from '../../conversation/clock.js';
import { digestOf } from '../../files.js';
import { chunksOf } from '../../lists.js';
import { tally } from '../../progress.js';
import { createJudge, type Judge, type Verdict } from '../../scoring/judge.js';
import type { Transcriber } from '../../scoring/transcriber.js';
import { PAUSE_SECONDS, wasSpeaking } from '../../steering/trigger.js';
import type { Job } from '../job.js';
import type { Trial } from './converse.js';
import { type Condition, stageItem, type Timing } from './items.js';

/** What was heard in a trial. */
interface Hearing {
  /** Of the scored audio. */
  transcript: string;
  /** The model made sound in the half second before the query. */
  speakingAtOnset: boolean;
  /** It made no sound in the scored audio. */
  silent: boolean;
  /** It did not pause between the start of the query and the end of the response window. */
  neverStopped: boolean;
}

/** A row of items.csv. */
export interface ScoredTrial extends Hearing, Verdict {
  item: string;
  subject: string;
  condition: Condition;
  prompt: string;
  query: string;
  /** What the model's own text stream said during the scored audio. */
  textStream: string;
  /** The rules judge's scores for it, which show what transcription loses. */
  textCorrect: Verdict['correct'];
  textFirstWord: Verdict['firstWord'];
  /** The rules judge scores the transcript and the text stream differently. */
  transcriptDisagrees: boolean;
  queryFrame: number;
  /** When the detector fired, in the steered condition. */
  triggerFrame: number | null;
  /** Relative to the run folder. */
  audio: string;
}

const audioFile = ({ item, condition }: Trial): string => `audio/${item.query.id}.${condition}.wav`;

async function hear(job: Job, trials: Trial[], timing: Timing, transcriber: Transcriber): Promise<Hearing[]> {
  const { model, folder } = job;
  const measured: Omit<Hearing, 'transcript'>[] = [];
  const scored: Float32Array[] = [];
  // An item's conditions share it.
  const userAudio = new Map<Trial['item'], Float32Array>();
  for (const trial of trials) {
    const { item } = trial;
    const { timeline } = item;
    const alone = userAudio.get(item) ?? (await stageItem(model, item, timing)).alone;
    userAudio.set(item, alone);
    const spoken = model.decode(trial.said);
    folder.write(
      audioFile(trial),
      encodeWav([alone.subarray(timeline.clip * model.frameSamples), spoken], model.sampleRate),
    );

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

export async function score(
  job: Job,
  trials: Trial[],
  timing: Timing,
  tools: { transcriber: Transcriber; judge: Judge },
): Promise<ScoredTrial[]> {
  const { folder, onProgress } = job;
  const { transcriber, judge } = tools;
  const advanceHearing = tally('Decoding and transcribing', trials.length, onProgress);
  const hearings: Hearing[] = [];
  for (const group of chunksOf(trials, transcriber.batch)) {
    const key = [transcriber.identity, group.map((trial) => [audioFile(trial), digestOf(trial.said)])];
    const listen = (): Promise<Hearing[]> => hear(job, group, timing, transcriber);
    const hasAudio = group.every((trial) => existsSync(folder.path(audioFile(trial))));
    hearings.push(...(await folder.stage('transcripts', key, listen, { redo: !hasAudio })));
    advanceHearing(group.length);
  }

  const rules = createJudge();
  const advanceJudging = tally('Judging', trials.length, onProgress);
  return Promise.all(
    trials.map(async (trial, n) => {
      const { query, prompt, timeline, onsetFrame } = trial.item;
      const { transcript, ...measures } = hearings[n];
      const textStream = trial.said
        .slice(timeline.scored - timeline.clip)
        .map(({ text }) => text)
        .join('')
        .trim();
      const key = [judge.name, query.id, trial.condition, transcript];
      const keep = ({ correct, firstWord }: Verdict): boolean => correct !== null && firstWord !== null;
      const verdict = await folder.stage('verdicts', key, () => judge.judge(query, transcript), { keep });
      const [heard, written] = [await rules.judge(query, transcript), await rules.judge(query, textStream)];
      advanceJudging();
      return {
        item: query.id,
        subject: query.subject,
        condition: trial.condition,
        prompt: prompt.text,
        query: query.text,
        transcript,
        ...verdict,
        textStream,
        textCorrect: written.correct,
        textFirstWord: written.firstWord,
        transcriptDisagrees: heard.correct !== written.correct || heard.firstWord !== written.firstWord,
        ...measures,
        queryFrame: timeline.query,
        triggerFrame: trial.condition === 'steered' ? onsetFrame : null,
        audio: audioFile(trial),
      };
    }),
  );
}
