// The text lens over a stretch of frames, under the user's words (appendix E).

import { rounded, transposed } from '../../analysis/tables.js';
import { type Clock, samplesIn } from '../../conversation/clock.js';
import { InputError } from '../../errors.js';
import type { Pass } from '../../models/duplex.js';
import type { Word } from '../../scoring/transcriber.js';
import type { LensTokens } from './result.js';

/** `passes` are consecutive, and were read with the lens. The words' times count from frame 0 of the conversation. */
export function lensTokens(
  clock: Clock,
  passes: readonly Pick<Pass, 'frame' | 'textLens'>[],
  words: readonly Word[] = [],
): LensTokens {
  const read = passes.map(({ frame, textLens }) => {
    if (!textLens) throw new InputError(`Frame ${frame} was played without the lens. Step with \`lens: true\`.`);
    return textLens;
  });
  const firstFrame = passes[0]?.frame ?? 0;
  const end = firstFrame + passes.length;
  // Each edge goes to the nearest frame boundary, so that words which touch do not overlap.
  const frameAt = (seconds: number): number => Math.round(samplesIn(clock, seconds) / clock.frameSamples);
  return {
    firstFrame,
    topTokens: transposed(read.map(({ topTokens }) => topTokens)),
    logEmitted: transposed(read.map(({ logEmitted }) => Array.from(logEmitted, rounded))),
    emitted: read.map(({ emitted }) => emitted),
    words: words
      .map(({ text, startSeconds, endSeconds }) => ({
        text,
        startFrame: Math.max(firstFrame, frameAt(startSeconds)),
        endFrame: Math.min(end, Math.max(frameAt(startSeconds) + 1, frameAt(endSeconds))),
      }))
      .filter(({ startFrame, endFrame }) => startFrame < endFrame),
  };
}
