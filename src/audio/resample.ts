// Windowed-sinc resampling. It is flat to 0.01 dB up to 88% of the lower Nyquist frequency and 0.2 dB down at 90%,
// and at least 90 dB down from that frequency on, so nothing aliases.
import { InputError } from '../errors.js';

/** The kernel's half-width, in samples at the lower rate. */
const HALF_WIDTH = 48;
/** The -6 dB point, as a share of the lower Nyquist frequency. */
const CUTOFF = 0.938;
const KAISER_BETA = 9.2;

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

function besselI0(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-10 * sum; k++) {
    term *= (x * x) / (4 * k * k);
    sum += term;
  }
  return sum;
}

/** Weights for the output that lies `fraction` of a sample after input `reach - 1` of a window of `2 * reach`. */
function kernelAt(fraction: number, reach: number, scale: number): Float64Array {
  const kernel = new Float64Array(2 * reach).map((_, tap) => {
    const distance = (tap - (reach - 1) - fraction) * scale;
    if (Math.abs(distance) >= HALF_WIDTH) return 0;
    const angle = Math.PI * CUTOFF * distance;
    const window = besselI0(KAISER_BETA * Math.sqrt(1 - (distance / HALF_WIDTH) ** 2));
    return window * (angle === 0 ? 1 : Math.sin(angle) / angle);
  });
  const sum = kernel.reduce((total, weight) => total + weight);
  return kernel.map((weight) => weight / sum);
}

function dot(kernel: Float64Array, samples: Float32Array, start: number): number {
  if (start < 0 || start + kernel.length > samples.length) {
    return kernel.reduce((sum, weight, tap) => sum + weight * (samples[start + tap] ?? 0), 0);
  }
  // Four sums, because each addition would otherwise wait for the one before.
  let a = 0;
  let b = 0;
  let c = 0;
  let d = 0;
  for (let tap = 0, i = start; tap < kernel.length; tap += 4, i += 4) {
    a += kernel[tap] * samples[i];
    b += kernel[tap + 1] * samples[i + 1];
    c += kernel[tap + 2] * samples[i + 2];
    d += kernel[tap + 3] * samples[i + 3];
  }
  return a + b + c + d;
}

/** Gives `round(n * toRate / fromRate)` samples with no delay, and `samples` itself when the rates are equal. */
export async function resample(samples: Float32Array, fromRate: number, toRate: number): Promise<Float32Array> {
  for (const rate of [fromRate, toRate]) {
    if (!Number.isInteger(rate) || rate <= 0) {
      throw new InputError(`${rate} is not a sample rate. Give a positive whole number of hertz.`);
    }
  }
  if (fromRate === toRate) return samples;
  const phases = toRate / gcd(fromRate, toRate);
  const stride = fromRate / gcd(fromRate, toRate);
  const scale = Math.min(1, toRate / fromRate);
  const reach = 2 * Math.ceil(HALF_WIDTH / scale / 2);
  const output = new Float32Array(Math.round((samples.length * toRate) / fromRate));
  // Outputs that are `phases` apart share a kernel. Taking them together needs no table, however odd the ratio.
  for (let phase = 0; phase < Math.min(phases, output.length); phase++) {
    const kernel = kernelAt(((phase * stride) % phases) / phases, reach, scale);
    let start = Math.floor((phase * stride) / phases) - (reach - 1);
    for (let i = phase; i < output.length; i += phases, start += stride) output[i] = dot(kernel, samples, start);
  }
  return output;
}
