// A program that makes one kind of library call on a whole recording, for scale.ts to time.
import { Conversation, loadModel, loadTranscriber, type ModelOptions, readAudio } from 'bargein';

const SAMPLE_RATE = 24_000;

const [call, file, device, threads] = process.argv.slice(2);
const place = { device, threads: Number(threads) } as ModelOptions;
const audio = await readAudio(file, SAMPLE_RATE);
if (call === 'transcribe') {
  await (await loadTranscriber('whisper-base', place)).transcribe([audio], SAMPLE_RATE);
} else {
  const model = await loadModel('pocket', place);
  const talk = new Conversation(model);
  // `run` has left these in the cache.
  for (const frame of model.encode(audio)) talk.step(frame);
}
