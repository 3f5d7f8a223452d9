// Plays one recording to the model, and writes what it said.
import { LOUD_RMS, loudFrames } from '../audio/levels.js';
import { readAudio } from '../audio/read.js';
import { encodeWav } from '../audio/wav.js';
import { checkAmount } from '../checks.js';
import { framesOver, samplesIn, track } from '../conversation/clock.js';
import { play, withBatch } from '../conversation/play.js';
import { digestOf } from '../files.js';
import type { DuplexModel, ModelInfo, Pass, SlotInput } from '../models/duplex.js';
import { tally } from '../progress.js';
import { createSteering, type Steering, type SteeringOptions } from '../steering/steering.js';
import { createTrigger, detectOnsets, wasSpeaking } from '../steering/trigger.js';
import { type Job, type JobOptions, openJob } from './job.js';
import type { TranscriberOptions } from './tools.js';
import { saveWords, WORDS_FILE } from './words.js';

export interface RunOptions extends JobOptions, SteeringOptions, TranscriberOptions {
  /**
   * Adds both affinities and the top token at every layer to the trace, and stores the user's timed words unless
   * `transcriber` is `none`.
   */
  lens?: boolean;
  /** Silence to put before the recording. The default is 0. */
  leadInSeconds?: number;
  /** Silence after it, in which the model can answer. The default is the model's response window. */
  tailSeconds?: number;
}

export interface RunResult {
  model: ModelInfo;
  settings: Job['settings'] & {
    threads: number;
    leadInSeconds: number;
    tailSeconds: number;
    steering: Steering['settings'] | null;
  };
  frames: number;
  /** The model's text stream. */
  text: string;
  /** The frames at which steering began. */
  triggers: number[];
  warnings: string[];
}

const LONGEST_PADDING_SECONDS = 3600;

function traceLine(pass: Pass, steering: number): string {
  const { frame, userCodes, textToken, text, audioCodes, logGeneration, logPerception, textLens } = pass;
  const rounded = (values?: Float32Array): number[] | null =>
    values ? [...values].map((v) => Number(v.toFixed(5))) : null;
  const lens = logGeneration && { logGeneration: rounded(logGeneration), logPerception: rounded(logPerception) };
  const tokens = textLens && { ...textLens, logEmitted: rounded(textLens.logEmitted) };
  return `${JSON.stringify({ frame, userCodes, textToken, text, audioCodes, steering, ...lens, ...tokens })}\n`;
}

/** Writes `output.wav`, `conversation.wav` and `trace.jsonl`. With a vector, it steers whenever the user interrupts. */
export async function run(model: DuplexModel, recording: string, options: RunOptions): Promise<RunResult> {
  const { lens = false, leadInSeconds = 0, tailSeconds = model.preset.responseSeconds, onProgress } = options;
  checkAmount('The lead-in', leadInSeconds, LONGEST_PADDING_SECONDS);
  checkAmount('The tail', tailSeconds, LONGEST_PADDING_SECONDS);
  const speech = await readAudio(recording, model.sampleRate);
  const steering = await createSteering(model, options);
  const job = openJob(model, options, ['output.wav', 'conversation.wav', 'trace.jsonl', ...(lens ? [WORDS_FILE] : [])]);
  job.folder.claim('run', { recording: digestOf(speech), leadInSeconds, tailSeconds, lens, ...steering?.settings });

  const start = samplesIn(model, leadInSeconds);
  const length = start + speech.length + samplesIn(model, tailSeconds);
  const user = track(model, framesOver(model, length), [start, speech]);
  const frames = model.encode(user, { onProgress });

  // The model's audio is decoded in long stretches, and early only when the trigger has to hear it.
  const output = new Float32Array(user.length);
  const decoder = model.createDecoder();
  const undecoded: Pass[] = [];
  const decodeSoFar = (): void => {
    if (undecoded.length > 0) output.set(decoder.push(undecoded), undecoded[0].frame * model.frameSamples);
    undecoded.length = 0;
  };
  const { fired: triggers, additionAt } = createTrigger(detectOnsets(model, user), steering, (frame) => {
    // With or without a vector, so that the audio's last bits do not depend on that.
    decodeSoFar();
    return wasSpeaking(model, output, frame);
  });
  let add: SlotInput['add'];
  const intervene = (frame: number): Pick<SlotInput, 'add'> => {
    add = additionAt(frame);
    return { add };
  };

  const trace: string[] = [];
  let text = '';
  const advance = tally('Conversing', frames.length, onProgress);
  try {
    withBatch(model, { slots: 1, frames: frames.length }, (batch) => {
      batch.start(0, job.settings);
      for (const [, pass] of play(batch, [{ frames, intervene }], { lens })) {
        trace.push(traceLine(pass, add?.scale ?? 0));
        text += pass.text;
        if (undecoded.push(pass) === 256) decodeSoFar();
        advance();
      }
    });
    decodeSoFar();
  } finally {
    decoder.close();
  }

  const channels = [user, output].map((samples) => samples.subarray(0, length));
  job.folder.write('output.wav', encodeWav([channels[1]], model.sampleRate));
  job.folder.write('conversation.wav', encodeWav(channels, model.sampleRate));
  job.folder.write('trace.jsonl', trace.join(''));

  const warnings = lens ? await saveWords(job, user, options) : [];
  if (!loudFrames(speech, model.frameSamples).includes(true)) {
    warnings.push(
      `${recording} never rises above ${20 * Math.log10(LOUD_RMS)} dBFS, so it may be silent or too quiet.`,
    );
  } else if (steering && triggers.length === 0) {
    warnings.push(
      'Steering never fired: the user did not start to speak, after a pause, while the model was speaking.',
    );
  }
  const settings = {
    ...job.settings,
    threads: model.threads,
    leadInSeconds,
    tailSeconds,
    steering: steering?.settings ?? null,
  };
  return { model: model.info, settings, frames: frames.length, text: text.trim(), triggers, warnings };
}
