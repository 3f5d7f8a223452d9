// What this machine can run, found out without downloading any weights.
import { choosePrecision, estimateBytes, type Precision, TooLargeError } from '../checkpoints/precision.js';
import { range } from '../lists.js';
import { MOST_SLOTS, type ModelOptions } from '../models/duplex.js';
import { sketchModel } from '../models/load.js';
import type { Sketch } from '../models/sketch.js';
import type { Backend } from '../tensor/builds.js';
import type { Device } from '../tensor/device.js';
import { type BackendStatus, selectDevice, surveyBackends } from '../tensor/select.js';

export interface DoctorOptions extends Pick<ModelOptions, 'device' | 'threads' | 'precision'> {
  /** A name for `loadModel`. Without one, only the back ends are checked. */
  model?: string;
}

/** Live use: every conversation's context is full, and its audio is encoded and decoded a frame at a time. */
export interface LiveForecast {
  frameMs: number;
  /** What one caller's frame takes, which must be under `frameMs`. */
  oneCallerMs: number;
  /** The most that keep up and fit. It is 0 if one does not. */
  callers: number;
  limitedBy: 'time' | 'memory';
}

export type Forecast = { name: string; parameters: number; assumption?: string } & (
  | { fits: false; reason: string }
  | { fits: true; precision: Precision; bytes: number; bytesPerCaller: number; live: LiveForecast }
);

export interface Diagnosis {
  backends: BackendStatus[];
  /** The one that the options choose. */
  device: { backend: Backend; description: string; threads: number; freeBytes: number };
  model?: Forecast;
}

/** The median of a few calls, after those in which a GPU compiles. One slow call is enough to tell. */
function milliseconds(task: () => void, slowMs: number): number {
  const once = (): number => {
    const startedAt = performance.now();
    task();
    return performance.now() - startedAt;
  };
  task();
  const second = once();
  return second > slowMs
    ? second
    : range(7)
        .map(once)
        .sort((a, b) => a - b)[3];
}

/** The largest count up to `most` that passes, if all smaller ones do too, or 0. It tries none over twice that. */
export function mostThat(passes: (count: number) => boolean, most: number): number {
  let [good, bad] = [0, most + 1];
  while (bad - good > 1) {
    const count = Math.min(Math.max(1, 2 * good), (good + bad) >> 1);
    if (passes(count)) good = count;
    else bad = count;
  }
  return good;
}

function forecastLive(device: Device, sketch: Sketch, precision: Precision, callersThatFit: number): LiveForecast {
  const frameMs = 1000 * sketch.frameSeconds;
  const rehearsal = sketch.rehearse(device, precision);
  const codecMs = milliseconds(rehearsal.codec, Infinity);
  const timeOf = (callers: number): number =>
    callers * codecMs + device.arena.temporary((own) => milliseconds(rehearsal.stepper(own, callers), 10 * frameMs));
  const oneCallerMs = timeOf(1);
  const most = Math.min(callersThatFit, MOST_SLOTS);
  const callers = mostThat((count) => (count === 1 ? oneCallerMs : timeOf(count)) <= frameMs, most);
  return { frameMs, oneCallerMs, callers, limitedBy: callers === callersThatFit ? 'memory' : 'time' };
}

async function forecast(device: Device, name: string, requested?: Precision): Promise<Forecast> {
  const sketch = await sketchModel(name);
  const { parameters, assumption } = sketch;
  let precision: Precision;
  try {
    precision = choosePrecision({ name, parameters }, device, { precision: requested, batch: 1 });
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    return { name, parameters, assumption, fits: false, reason: error.message };
  }
  const [bytes, bytesPerCaller] = [estimateBytes(parameters, precision), sketch.cacheBytes(device, precision)];
  const callersThatFit = Math.max(0, Math.floor((device.freeBytes() - bytes) / bytesPerCaller));
  const live = forecastLive(device, sketch, precision, callersThatFit);
  return { name, parameters, assumption, fits: true, precision, bytes, bytesPerCaller, live };
}

/** Tries every back end afresh. For a model, it times that model's arithmetic on blank weights. */
export async function doctor(options: DoctorOptions = {}): Promise<Diagnosis> {
  const backends = await surveyBackends();
  const device = await selectDevice(options);
  try {
    const { backend, description, threads } = device;
    return {
      backends,
      device: { backend, description, threads, freeBytes: device.freeBytes() },
      model: options.model === undefined ? undefined : await forecast(device, options.model, options.precision),
    };
  } finally {
    device.arena.close();
  }
}
