// Cuts a 16 kHz clip into the windows that Whisper hears, and puts the words that it finds back on the clip's clock.
import { audibleStretches, loudFrames } from '../audio/levels.js';
import { sum } from '../lists.js';
import { WINDOW_SECONDS } from '../models/whisper/decoder.js';
import { SAMPLE_RATE } from '../models/whisper/weights.js';
import type { AlignedWord } from '../models/whisper/whisper.js';
import { hasWords } from './grader.js';
import type { Word } from './transcriber.js';

/** Whisper drops the first word of a tightly cut clip. */
const LEAD_SECONDS = 0.5;
/** It also tends to stop at a long pause, such as the one between an old answer and a new one. */
const LONGEST_PAUSE_SECONDS = 0.4;
/** A longer silence is taken to lie between words, and not in one. */
const WORD_GAP_SECONDS = 0.15;
/** A shorter sound between two such silences is a click. */
const SHORTEST_WORD_SECONDS = 0.08;
/** Sound from further than this before a word's focus is not that word, but noise, or speech that Whisper left out. */
const REACH_SECONDS = 0.4;
/** The word is then taken to start this long before its focus. */
const FOCUS_LAG_SECONDS = 0.05;

/** [start, end) in samples. */
type Span = [number, number];

export interface SpeechWindow {
  samples: Float32Array;
  /** Where each piece of it starts, here and in the clip. */
  pieces: { inWindow: number; inClip: number }[];
}

/** Cuts speech that is longer than `room`, in the last gap between words that fits. */
function cutToFit(clip: Float32Array, [start, end]: Span, room: number): Span[] {
  if (end - start <= room) return [[start, end]];
  const [lastStart = 0] = audibleStretches(clip.subarray(start, start + room), SAMPLE_RATE, 0.05).at(-1) ?? [];
  const cut = start + (lastStart > room / 2 ? lastStart : room);
  return [[start, cut], ...cutToFit(clip, [cut, end], room)];
}

/**
 * A clip's speech with its pauses shortened, in windows that Whisper can take.
 * Silence, which it would read as "you", gives none.
 */
export function speechWindows(clip: Float32Array): SpeechWindow[] {
  if (!loudFrames(clip, 0.08 * SAMPLE_RATE).includes(true)) return [];
  const [lead, margin] = [LEAD_SECONDS * SAMPLE_RATE, (LONGEST_PAUSE_SECONDS * SAMPLE_RATE) / 2];
  const room = WINDOW_SECONDS * SAMPLE_RATE - 2 * lead;
  const spans = audibleStretches(clip, SAMPLE_RATE, LONGEST_PAUSE_SECONDS).flatMap(([start, end]) =>
    cutToFit(clip, [Math.max(0, start - margin), Math.min(clip.length, end + margin)], room),
  );
  const lengthOf = (group: Span[]): number => sum(group.map(([start, end]) => end - start));
  const groups: Span[][] = [[]];
  for (const span of spans) {
    if (lengthOf([...groups[groups.length - 1], span]) > room) groups.push([]);
    groups[groups.length - 1].push(span);
  }
  return groups.map((group) => {
    const samples = new Float32Array(lead + lengthOf(group));
    const pieces = group.map(([inClip], n) => ({ inClip, inWindow: lead + lengthOf(group.slice(0, n)) }));
    for (const [n, span] of group.entries()) samples.set(clip.subarray(...span), pieces[n].inWindow);
    return { samples, pieces };
  });
}

/**
 * The alignment leaves no gaps, so it would start a word anywhere in the pause before it. Each word is therefore held
 * to one stretch of sound, the nearest to its focus, and a stretch's first word starts with the sound.
 */
export function placeWords(words: AlignedWord[], { samples, pieces }: SpeechWindow): Word[] {
  const stretches = audibleStretches(samples, SAMPLE_RATE, WORD_GAP_SECONDS).filter(
    ([first, last]) => last - first >= SHORTEST_WORD_SECONDS * SAMPLE_RATE,
  );
  const [reach, lag] = [REACH_SECONDS * SAMPLE_RATE, FOCUS_LAG_SECONDS * SAMPLE_RATE];
  let previous: Span | undefined;
  return (stretches.length > 0 ? words : [])
    .filter(({ text }) => hasWords(text))
    .map(({ text, startSeconds, endSeconds, focusSeconds }) => {
      const [from, to, focus] = [startSeconds, endSeconds, focusSeconds].map((time) => Math.round(time * SAMPLE_RATE));
      const distance = ([first, last]: Span): number => Math.max(0, first - focus, focus - last);
      const home = stretches.reduce((nearest, stretch) => (distance(stretch) < distance(nearest) ? stretch : nearest));
      const [first, last] = home;
      const opening = focus - first <= reach ? first : Math.max(from, focus - lag);
      const earliest = home === previous ? from : opening;
      previous = home;
      const start = Math.min(Math.max(earliest, first), last);
      const end = Math.min(Math.max(to, start), last);
      const { inWindow, inClip } = pieces.findLast((piece) => piece.inWindow <= first) ?? pieces[0];
      const onClip = (sample: number): number => Math.max(0, sample - inWindow + inClip) / SAMPLE_RATE;
      return { text, startSeconds: onClip(start), endSeconds: onClip(end) };
    });
}
