// The mel spectrogram as two matrix products: a windowed Fourier basis, then the filters.
import { derived } from '../checkpoints/safetensors.js';
import type { WeightLoader } from '../checkpoints/weights.js';
import { range } from '../lists.js';
import { input, matmul } from '../tensor/operations.js';
import type { Tensor } from '../tensor/tensor.js';

export interface MelShape {
  sampleRate: number;
  windowSamples: number;
  hopSamples: number;
  bands: number;
}

export interface Mel extends MelShape {
  /** [parts, window]: each frequency's cosine and sine, under a Hann window. */
  basis: Tensor;
  /** [bands, parts] */
  filters: Tensor;
}

// Slaney's scale: linear up to 1 kHz, and logarithmic above.
const LOG_STEP = Math.log(6.4) / 27;
const toMel = (hertz: number): number => (hertz < 1000 ? (3 * hertz) / 200 : 15 + Math.log(hertz / 1000) / LOG_STEP);
const toHertz = (mel: number): number => (mel < 15 ? (200 * mel) / 3 : 1000 * Math.exp(LOG_STEP * (mel - 15)));

export function declareMel(load: WeightLoader, shape: MelShape): Mel {
  const { sampleRate, windowSamples, bands } = shape;
  // Frequencies 0 to just below Nyquist's, which no filter reaches. Each has two parts.
  const parts = windowSamples;
  const matrix = (name: string, rows: number, columns: number, at: (row: number, column: number) => number): Tensor =>
    load.table(
      derived(name, [rows, columns], () =>
        Float32Array.from({ length: rows * columns }, (_, n) => at(Math.floor(n / columns), n % columns)),
      ),
    );
  const edges = range(bands + 2).map((n) => toHertz((toMel(sampleRate / 2) * n) / (bands + 1)));
  return {
    ...shape,
    basis: matrix('fourier', parts, windowSamples, (part, n) => {
      const angle = (2 * Math.PI * n) / windowSamples;
      return (0.5 - 0.5 * Math.cos(angle)) * (part % 2 ? Math.sin : Math.cos)(angle * (part >> 1));
    }),
    filters: matrix('mel', bands, parts, (band, part) => {
      const [hertz, low, peak, high] = [((part >> 1) * sampleRate) / windowSamples, ...edges.slice(band, band + 3)];
      const triangle = Math.max(0, Math.min((hertz - low) / (peak - low), (high - hertz) / (high - peak)));
      return (2 * triangle) / (high - low);
    }),
  };
}

/** Windows centred on each hop of `frames` hops. The start is reflected, and the audio is followed by silence. */
function windowsOf(samples: Float32Array, frames: number, { windowSamples, hopSamples }: MelShape): Float32Array {
  const half = windowSamples / 2;
  const padded = new Float32Array(frames * hopSamples + windowSamples);
  padded.set(samples, half);
  for (let n = 1; n <= half; n++) padded[half - n] = padded[half + n];
  const windows = new Float32Array(frames * windowSamples);
  for (let frame = 0; frame < frames; frame++) {
    windows.set(padded.subarray(frame * hopSamples, frame * hopSamples + windowSamples), frame * windowSamples);
  }
  return windows;
}

/** The power in each band, [frames, bands]. */
export function melPower(mel: Mel, frames: number, samples: () => Float32Array): Tensor {
  const spectrum = matmul(
    input('f32', [frames, mel.windowSamples], () => windowsOf(samples(), frames, mel)),
    mel.basis,
  );
  return matmul(spectrum.mul(spectrum), mel.filters);
}
