// Finds the samples in a Full-Duplex-Bench v1 folder, and reads their annotations.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { z } from 'zod';
import { readJson } from '../../checkpoints/json.js';
import { checkCount } from '../../checks.js';
import { InputError, messageOf } from '../../errors.js';
import { uniformOf } from '../../random.js';
import { FDB_TASKS, type FdbTask } from './result.js';

export interface Sample {
  subset: string;
  name: string;
  path: string;
  task: FdbTask;
  /** Empty outside the interruption task. */
  context: string;
  interruption: string;
  /** When the interruption starts, in that task. */
  onsetSeconds: number | null;
  /** Where latency counts from: the end of the interruption, or of the user's turn. */
  cueSeconds: number | null;
}

export interface Data {
  name: string;
  /** By task, subset and name. */
  samples: Sample[];
  warnings: string[];
}

export interface DataOptions {
  out?: string;
  /** Takes a seeded sample of this many from each subset. */
  limit?: number;
  seed?: number;
}

export const ANNOTATIONS: Record<FdbTask, string> = {
  'user-interruption': 'interrupt.json',
  'turn-taking': 'turn_taking.json',
  'pause-handling': 'pause.json',
};
const ANY_ANNOTATION = 'interrupt.json, turn_taking.json or pause.json';
const SAMPLE_FILES = ['input.wav', 'output.wav', 'output.json', 'metadata.json', ...Object.values(ANNOTATIONS)];

const timestamp = z
  .tuple([z.number().nonnegative(), z.number()])
  .refine(([start, end]) => start <= end, 'it ends before it starts');
const Interruptions = z.array(z.object({ context: z.string(), interrupt: z.string(), timestamp })).min(1);
const Turns = z.array(z.object({ timestamp: z.tuple([z.number().nonnegative()], z.unknown()) })).min(1);

const byName = new Intl.Collator('en', { numeric: true }).compare;
const has = (folder: string, file: string): boolean => existsSync(join(folder, file));
const tasksOf = (sample: string): FdbTask[] => FDB_TASKS.filter((task) => has(sample, ANNOTATIONS[task]));

/** Without hidden folders, and those that macOS and Python leave. */
function foldersIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !/^(\.|__)/.test(name))
      .sort(byName)
      .map((name) => join(folder, name))
      .filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
  } catch (error) {
    throw new InputError(`Cannot read the folder ${folder}: ${messageOf(error)}. Give a Full-Duplex-Bench v1 folder.`);
  }
}

const hasSampleFiles = (folder: string): boolean => SAMPLE_FILES.some((file) => has(folder, file));
const isSample = (folder: string): boolean => hasSampleFiles(folder) && !foldersIn(folder).some(hasSampleFiles);

/** The folder as subsets, each a list of samples: it is one sample, one subset, or a parent of subsets. */
function subsetsIn(root: string): string[][] {
  if (isSample(root)) return [[root]];
  return [root, ...foldersIn(root)].map((folder) => foldersIn(folder).filter(isSample)).filter(({ length }) => length);
}

/** Why a subset is not scored, if it is of a kind that is not. */
function unsupported(samples: string[]): string | undefined {
  if (samples.some((sample) => tasksOf(sample).length > 0)) return undefined;
  const start = `The samples in ${dirname(samples[0])}`;
  if (samples.some((sample) => has(sample, 'metadata.json') || has(sample, 'clean_input.wav'))) {
    return `${start} are from Full-Duplex-Bench v1.5, which bargein does not score.`;
  }
  return `${start} have no ${ANY_ANNOTATION}. They may be of the backchannel task, which bargein does not score.`;
}

function taskOf(samples: string[]): FdbTask {
  const tasks = [...new Set(samples.flatMap(tasksOf))];
  const having = (task: FdbTask): string =>
    join(samples.find((s) => has(s, ANNOTATIONS[task])) ?? '', ANNOTATIONS[task]);
  if (tasks.length === 1) return tasks[0];
  throw new InputError(
    `${tasks.map(having).join(' and ')} belong to different tasks. Keep each task's samples in a folder of their own.`,
  );
}

async function readSample(path: string, task: FdbTask): Promise<Sample> {
  const file = join(path, ANNOTATIONS[task]);
  if (!existsSync(file)) throw new InputError(`${file} is missing. Restore it, or move that sample out of the folder.`);
  const names = { subset: basename(dirname(path)), name: basename(path) };
  const sample = { ...names, path, task, context: '', interruption: '', onsetSeconds: null, cueSeconds: null };
  if (task === 'pause-handling') return sample;
  if (task === 'turn-taking') return { ...sample, cueSeconds: (await readJson(file, Turns))[0].timestamp[0] };
  const [{ context, interrupt, timestamp }] = await readJson(file, Interruptions);
  return { ...sample, context, interruption: interrupt, onsetSeconds: timestamp[0], cueSeconds: timestamp[1] };
}

/** With links followed, as far as the path exists. */
const realPath = (path: string): string =>
  existsSync(path) || path === dirname(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));

export async function readData(folder: string, { out, limit, seed = 0 }: DataOptions): Promise<Data> {
  if (limit !== undefined) checkCount('The limit', limit);
  const root = resolve(folder);
  const found = subsetsIn(root);
  if (out && `${realPath(resolve(out))}${sep}`.startsWith(`${realPath(root)}${sep}`)) {
    throw new InputError(
      `${out} is in the data folder ${folder}, which bargein never writes to. Choose another --out.`,
    );
  }
  if (found.length === 0) {
    throw new InputError(
      `${folder} holds no Full-Duplex-Bench samples. Give a folder of numbered folders, each with input.wav and ${ANY_ANNOTATION}, or its parent.`,
    );
  }
  const refusals = found.flatMap((paths) => unsupported(paths) ?? []);
  if (refusals.length === found.length) {
    throw new InputError(`${refusals[0]} Give a v1 folder of user interruption, turn taking or pause handling.`);
  }

  const samples: Sample[] = [];
  for (const paths of found.filter((subset) => !unsupported(subset))) {
    if (samples.some(({ subset }) => subset === basename(dirname(paths[0])))) {
      throw new InputError(`${folder} holds samples, and a subset of its own name. Give one subset at a time.`);
    }
    const task = taskOf(paths);
    const draw = (path: string): number => uniformOf(seed, 'fdb', basename(path));
    const chosen = new Set(paths.toSorted((a, b) => draw(a) - draw(b)).slice(0, limit));
    for (const path of paths) if (chosen.has(path)) samples.push(await readSample(path, task));
  }
  samples.sort((a, b) => FDB_TASKS.indexOf(a.task) - FDB_TASKS.indexOf(b.task));
  return { name: basename(root), samples, warnings: refusals.map((refusal) => `${refusal} They are left out.`) };
}
