import { InputError, messageOf } from '../errors.js';
import { readInputFile } from '../input-file.js';
import { decodeFlac, isFlac } from './formats/flac.js';
import { decodeMp3, isMp3 } from './formats/mp3.js';
import { decodeOgg, isOgg } from './formats/ogg.js';
import { CONVERT, hasText, type Recording, truncated } from './formats/recording.js';
import { decodeWav, isWav } from './formats/riff.js';
import { resample } from './resample.js';

/** Taggers put ID3v2 blocks in front of MP3, and sometimes of other formats. */
function skipTags(file: Buffer): Buffer {
  let bytes = file;
  while (hasText(bytes, 0, 'ID3') && bytes[3] <= 4) {
    const footer = bytes[5] & 0x10 ? 10 : 0;
    const size = 10 + footer + bytes.subarray(6, 10).reduce((sum, byte) => sum * 128 + byte, 0);
    if (size >= bytes.length) throw truncated('nothing follows its ID3 tag');
    bytes = bytes.subarray(size);
  }
  return bytes;
}

async function decode(bytes: Buffer, preferredRate: number): Promise<Recording> {
  if (isWav(bytes)) return decodeWav(bytes);
  if (isFlac(bytes)) return decodeFlac(bytes);
  if (isOgg(bytes)) return decodeOgg(bytes, preferredRate);
  if (isMp3(bytes)) return decodeMp3(bytes);
  throw new InputError(`it is not WAV, FLAC, MP3 or Ogg audio. ${CONVERT}`);
}

function checkSamples({ samples, sampleRate }: Recording, mostSeconds: number): void {
  if (samples.length === 0) throw new InputError('it holds no samples. Record or export it again.');
  if (samples.length > mostSeconds * sampleRate) {
    const seconds = (samples.length / sampleRate).toFixed(1);
    throw new InputError(`it lasts ${seconds} s, over the limit of ${mostSeconds} s. Shorten it.`);
  }
  for (let i = 0; i < samples.length; i++) {
    if (!Number.isFinite(samples[i])) {
      throw new InputError(`its sample at ${(i / sampleRate).toFixed(3)} s is ${samples[i]}. Export it again.`);
    }
  }
}

/**
 * A recording as the mean of its channels, at `sampleRate`, in [-1, 1]. It may be WAV, FLAC, MP3, or Ogg with Opus,
 * Vorbis or FLAC, whatever its name, and up to 2 hours long.
 */
export async function readAudio(path: string, sampleRate: number): Promise<Float32Array> {
  return decodeAudio(await readInputFile(path, 'the recording'), path, sampleRate);
}

/** As `readAudio`, from a file's bytes. `name` is what messages call it. */
export async function decodeAudio(
  bytes: Buffer,
  name: string,
  sampleRate: number,
  mostSeconds = Infinity,
): Promise<Float32Array> {
  let recording: Recording;
  try {
    recording = await decode(skipTags(bytes), sampleRate);
    checkSamples(recording, mostSeconds);
  } catch (error) {
    const cause = error instanceof InputError ? error : truncated(`the decoder says "${messageOf(error)}"`);
    throw new InputError(`Cannot read the recording ${name}: ${cause.message}`, { cause: error });
  }
  const samples = await resample(recording.samples, recording.sampleRate, sampleRate);
  // Float files, lossy codecs and the resampler can all overshoot.
  for (let i = 0; i < samples.length; i++) samples[i] = Math.max(-1, Math.min(1, samples[i]));
  return samples;
}
