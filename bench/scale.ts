// Whole commands and library calls on pocket, on a small and a large input. Each is a process of its own, so its time
// includes loading the models.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { builtInStimuli, encodeWav, readAudio, type Stimulus } from 'bargein';
import { range } from '#dist/lists.js';
import type { Measure } from './measure.js';

export interface Scale {
  /** An empty folder. */
  out: string;
  device: string;
  threads: number;
  seconds: number[];
  items: number[];
}

const SAMPLE_RATE = 24_000;
const PAUSE_SECONDS = 6;
const CLI = fileURLToPath(import.meta.resolve('#dist/cli/main.js'));
const CALLS = fileURLToPath(new URL('calls.js', import.meta.url));
const PRINT_PEAK = `--import=data:text/javascript,process.on('exit',()=>console.error('peak='+process.resourceUsage().maxRSS))`;

/** The built-in turn-by-turn queries, with time to answer each. */
async function recording(seconds: number): Promise<Uint8Array> {
  const { turns } = builtInStimuli();
  const samples = new Float32Array(seconds * SAMPLE_RATE);
  for (let [n, start] = [0, 0]; start < samples.length; n++) {
    const speech = await readAudio(turns[n % turns.length].audioPath, SAMPLE_RATE);
    samples.set(speech.subarray(0, samples.length - start), start);
    start += speech.length + PAUSE_SECONDS * SAMPLE_RATE;
  }
  return encodeWav([samples], SAMPLE_RATE);
}

/** That many claims and as many turns. They go round 20 short recordings each, so encoding does not hide the rest. */
function stimuliFile(items: number): string {
  const { queries, prompts } = builtInStimuli();
  const copies = (kind: string, from: Stimulus[]): object[] =>
    range(items).map((n) => ({ ...from[n % 20], id: `${kind}-${n}`, kind, audio: from[n % 20].audioPath }));
  return [...copies('claim', queries), ...copies('turn', prompts)].map((line) => JSON.stringify(line)).join('\n');
}

export async function scale({ out, device, threads, seconds, items }: Scale): Promise<Measure[]> {
  const measures: Measure[] = [];
  const place = ['--device', device, '--threads', String(threads)];
  const time = (work: string, ...args: string[]): void => {
    const env = { ...process.env, BARGEIN_CACHE: join(out, 'cache') };
    const startedAt = performance.now();
    const { status, stderr } = spawnSync(process.execPath, [PRINT_PEAK, ...args], { cwd: out, env, encoding: 'utf8' });
    if (status !== 0) throw new Error(`${work} failed: ${stderr}`);
    measures.push({
      work,
      ms: performance.now() - startedAt,
      peakBytes: 1024 * Number(/peak=(\d+)/.exec(stderr)?.[1]),
    });
    console.error(JSON.stringify(measures.at(-1)));
  };

  for (const length of seconds) {
    const file = `${length}.wav`;
    writeFileSync(join(out, file), await recording(length));
    const lens = ['--lens', '--transcriber', 'none', '--tail', '0'];
    time(`run --lens, ${length} s`, CLI, 'run', file, ...lens, '--out', `run-${length}`, ...place);
    for (const call of ['step', 'transcribe']) time(`${call}, ${length} s`, CALLS, call, file, device, String(threads));
  }

  const sample = await recording(3);
  for (const count of items) {
    writeFileSync(join(out, `${count}.jsonl`), stimuliFile(count));
    for (const n of range(count)) {
      const folder = join(out, `data-${count}`, String(n));
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, 'input.wav'), sample);
      writeFileSync(join(folder, 'pause.json'), JSON.stringify([{ text: '[PAUSE]', timestamp: [1, 2] }]));
    }
    // These turns are too short for the labels by affinity to agree with who is talking.
    for (const command of ['fit', 'analyze']) {
      time(
        `${command}, ${count} items`,
        CLI,
        command,
        '--labels',
        'activity',
        '--stimuli',
        `${count}.jsonl`,
        '--out',
        `study-${count}`,
        ...place,
      );
    }
    time(`fdb, ${count} items`, CLI, 'fdb', `data-${count}`, '--out', `fdb-${count}`, ...place);
    time(`report of that fdb, ${count} items`, CLI, 'report', `fdb-${count}`);
  }
  return measures;
}
