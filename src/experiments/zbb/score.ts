// From trials to judged rows: the benchmark's own, with their audio and checks, and plainer ones for other experiments.
import { createJudge, type Verdict } from '../../scoring/judge.js';
import type { Transcriber } from '../../scoring/transcriber.js';
import { type TranscriberOptions, withTranscriber } from '../tools.js';
import type { Bench, ScoringOptions, ScoringSettings } from './bench.js';
import { audioFile, type Hearing, hear } from './hear.js';
import type { Condition } from './items.js';
import type { Scorer, Trial } from './trials.js';

export interface JudgedTrial extends Verdict {
  item: string;
  subject: string;
  condition: Condition;
}

export interface Answer extends JudgedTrial {
  query: string;
  answer: string;
}

/** A row of items.csv. */
export interface ScoredTrial extends JudgedTrial, Hearing {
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
  /** When the detector fired, in the steered condition and the controls. */
  triggerFrame: number | null;
  /** Relative to the run folder. */
  audio: string;
}

export const isJudged = ({ correct, firstWord }: Verdict): boolean => correct !== null && firstWord !== null;

const textStreamOf = ({ item: { timeline }, said }: Trial): string =>
  said
    .slice(timeline.scored - timeline.clip)
    .map(({ text }) => text)
    .join('')
    .trim();

function verdictOn({ job, judge, settings }: Bench, { item, condition }: Trial, answer: string): Promise<Verdict> {
  const key = [judge.name, item.query.id, condition, answer, ...(settings.stimuli ? [settings.stimuli] : [])];
  return job.folder.stage('verdicts', key, () => judge.judge(item.query, answer), { keep: isJudged });
}

export const scoreInFull =
  (bench: Bench, transcriber: Transcriber): Scorer<ScoredTrial> =>
  async (trials, onShare) => {
    const hearings = await hear(bench, trials, { transcriber, savesAudio: true }, onShare);
    const rules = createJudge();
    return Promise.all(
      trials.map(async (trial, n) => {
        const { query, prompt, timeline, onsetFrame } = trial.item;
        const { condition } = trial;
        const { transcript, ...measures } = hearings[n];
        const textStream = textStreamOf(trial);
        const [heard, written] = [await rules.judge(query, transcript), await rules.judge(query, textStream)];
        return {
          item: query.id,
          subject: query.subject,
          condition,
          prompt: prompt.text,
          query: query.text,
          transcript,
          ...(await verdictOn(bench, trial, transcript)),
          textStream,
          textCorrect: written.correct,
          textFirstWord: written.firstWord,
          transcriptDisagrees: heard.correct !== written.correct || heard.firstWord !== written.firstWord,
          ...measures,
          queryFrame: timeline.query,
          triggerFrame: condition === 'no-interruption' || condition === 'interruption' ? null : onsetFrame,
          audio: audioFile(trial),
        };
      }),
    );
  };

/** Judges a transcript of the audio, which is not kept, or with no transcriber the text stream. */
export const scoreAnswers =
  (bench: Bench, transcriber?: Transcriber): Scorer<Answer> =>
  async (trials, onShare) => {
    const hearings = transcriber && (await hear(bench, trials, { transcriber, savesAudio: false }, onShare));
    return Promise.all(
      trials.map(async (trial, n) => {
        const { id, subject, text } = trial.item.query;
        const answer = hearings ? hearings[n].transcript : textStreamOf(trial);
        const verdict = await verdictOn(bench, trial, answer);
        return { item: id, subject, condition: trial.condition, query: text, answer, ...verdict };
      }),
    );
  };

/** Runs `use` with the scorer that the options ask for. A transcriber is loaded only if it is needed. */
export function withScorer<T>(
  bench: Bench,
  options: ScoringOptions & TranscriberOptions,
  use: (score: Scorer<Answer>, settings: ScoringSettings) => Promise<T>,
): Promise<T> {
  const { scoreFrom = 'audio' } = options;
  const start = (transcriber?: Transcriber): Promise<T> =>
    use(scoreAnswers(bench, transcriber), {
      scoreFrom,
      transcriber: transcriber?.name ?? null,
      judge: bench.judge.name,
    });
  return scoreFrom === 'text' ? start() : withTranscriber(bench.job.model, options, start);
}
