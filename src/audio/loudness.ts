// ITU-R BS.1770 as pyloudnorm computes it. Its two filters are cookbook biquads that differ a little from the
// standard's table, and PersonaPlex's voices were levelled with them.
import { sum } from '../lists.js';

type Triple = [number, number, number];

const BLOCK_SECONDS = 0.4;
const HOP_BLOCKS = 0.25;
const ABSOLUTE_GATE_LUFS = -70;
const RELATIVE_GATE_LU = -10;

function biquad(signal: Float32Array, [b0, b1, b2]: Triple, [a0, a1, a2]: Triple): Float32Array {
  let [x1, x2, y1, y2] = [0, 0, 0, 0];
  return signal.map((x) => {
    const y = (b0 * x + b1 * x1 + b2 * x2 - a1 * y1 - a2 * y2) / a0;
    [x2, x1, y2, y1] = [x1, x, y1, y];
    return y;
  });
}

/** +4 dB above 1.5 kHz, for the head. */
function highShelf(signal: Float32Array, sampleRate: number): Float32Array {
  const gain = 10 ** (4 / 40);
  const angle = (2 * Math.PI * 1500) / sampleRate;
  const [up, down, cos] = [gain + 1, gain - 1, Math.cos(angle)];
  const slope = Math.sqrt(2 * gain) * Math.sin(angle);
  return biquad(
    signal,
    [gain * (up + down * cos + slope), -2 * gain * (down + up * cos), gain * (up + down * cos - slope)],
    [up - down * cos + slope, 2 * (down - up * cos), up - down * cos - slope],
  );
}

function highPass(signal: Float32Array, sampleRate: number): Float32Array {
  const angle = (2 * Math.PI * 38) / sampleRate;
  const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
  return biquad(signal, [(1 + cos) / 2, -(1 + cos), (1 + cos) / 2], [1 + sin, -2 * cos, 1 - sin]);
}

const lufsOf = (power: number): number => -0.691 + 10 * Math.log10(power);
const mean = (values: number[]): number => sum(values) / values.length;

/** Integrated loudness in LUFS. NaN for audio that is silent or shorter than one block. */
function loudness(samples: Float32Array, sampleRate: number): number {
  const seconds = samples.length / sampleRate;
  if (seconds < BLOCK_SECONDS) return Number.NaN;
  const weighted = highPass(highShelf(samples, sampleRate), sampleRate);
  const hops = (seconds - BLOCK_SECONDS) / (BLOCK_SECONDS * HOP_BLOCKS);
  // NumPy rounds halves to even.
  const blocks = 1 + (hops % 2 === 0.5 ? Math.floor(hops) : Math.round(hops));
  const powers = Array.from({ length: blocks }, (_, block) => {
    const edge = (offset: number): number => Math.floor(BLOCK_SECONDS * (block * HOP_BLOCKS + offset) * sampleRate);
    return weighted.subarray(edge(0), edge(1)).reduce((energy, x) => energy + x * x, 0) / (BLOCK_SECONDS * sampleRate);
  });
  const audible = powers.filter((power) => lufsOf(power) >= ABSOLUTE_GATE_LUFS);
  const gate = lufsOf(mean(audible)) + RELATIVE_GATE_LU;
  return lufsOf(mean(audible.filter((power) => lufsOf(power) > gate)));
}

/**
 * A copy at the given loudness, not clipped. Audio that has no loudness, being under -70 LUFS throughout or shorter
 * than 0.4 s, keeps its level.
 */
export function normalizeLoudness(samples: Float32Array, sampleRate: number, lufs: number): Float32Array {
  const measured = loudness(samples, sampleRate);
  const gain = Number.isNaN(measured) ? 1 : 10 ** ((lufs - measured) / 20);
  return samples.map((sample) => sample * gain);
}
