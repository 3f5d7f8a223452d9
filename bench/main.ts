// `npm run bench`: times the engine, and Kyutai's runtime on the same work. docs/performance.md explains the rows.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type DuplexModel, InputError, loadModel, type ModelOptions, type Precision } from 'bargein';
import { Command, Option } from 'commander';
import { assetPath } from '#dist/files.js';
import { selectDevice } from '#dist/tensor/select.js';
import { randomMoshi } from './checkpoint.js';
import { codecFrames } from './codec.js';
import { cacheReadMs, memoryProbe } from './floors.js';
import type { Measure } from './measure.js';
import { timePeer } from './peer.js';
import { scale } from './scale.js';
import { batchStep, oneStep, wholeFrame } from './steps.js';
import { formatTable, type Row } from './table.js';
import { onceMs } from './timing.js';
import { zbbAudio, zbbSteps } from './zbb.js';

const PARTS = ['one', 'many', 'zbb', 'start', 'codec', 'pocket', 'recordings', 'items'] as const;
type Part = (typeof PARTS)[number];
const USUAL_PARTS: Record<'cpu' | 'gpu', Part[]> = {
  cpu: ['one', 'many', 'start', 'codec', 'pocket'],
  gpu: ['one', 'many', 'zbb'],
};

interface Flags extends Pick<ModelOptions, 'device' | 'threads' | 'precision'> {
  parts?: Part[];
  model?: string;
  limit?: number;
  batch?: number;
  peer?: string;
  json?: boolean;
}

async function bench(flags: Flags, scratch: string): Promise<void> {
  const { backend, description, threads, arena } = await selectDevice(flags);
  arena.close();
  const isCpu = backend === 'cpu';
  const place = { device: backend, threads };
  const { parts = USUAL_PARTS[isCpu ? 'cpu' : 'gpu'], limit, batch } = flags;
  const { precision: forOne = 'q8' } = flags;
  const { precision: forMany = isCpu ? 'q8' : 'bf16' } = flags;
  const usesCheckpoint = parts.some((part) => ['one', 'many', 'zbb', 'start'].includes(part));
  const folder = flags.model ?? (usesCheckpoint ? randomMoshi() : assetPath('pocket'));
  const job = (name: string): Parameters<typeof zbbSteps>[1] => ({
    out: mkdtempSync(join(scratch, name)),
    limit,
    batch,
  });

  async function withModel<T>(name: string, precision: Precision, use: (model: DuplexModel) => T): Promise<Awaited<T>> {
    const model = await loadModel(name, { ...place, precision });
    const result = await use(model);
    model.close();
    return result;
  }
  const work: Record<Part, [Precision, (precision: Precision) => Promise<Measure[]>]> = {
    one: [
      forOne,
      async (precision) => {
        const probe = await memoryProbe(folder, precision, place);
        return withModel(folder, precision, (model) => [...oneStep(model, probe), wholeFrame(model)]).finally(
          probe.close,
        );
      },
    ],
    many: [
      forMany,
      (precision) =>
        withModel(folder, precision, (model) =>
          (batch ? [batch] : isCpu ? [32] : [32, 100]).map((slots) => batchStep(model, slots)),
        ),
    ],
    zbb: [forMany, (precision) => withModel(folder, precision, async (model) => [await zbbSteps(model, job('zbb'))])],
    start: [
      'q8',
      async (precision) => {
        const start = (): Promise<DuplexModel['info']> => withModel(folder, precision, ({ info }) => info);
        const info = await start();
        return [{ work: 'A second start, with Mimi', ms: await onceMs(start), floorMs: cacheReadMs(info) }];
      },
    ],
    recordings: ['f32', () => scale({ ...job('recordings'), ...place, seconds: [3, 1800], items: [] })],
    items: ['f32', () => scale({ ...job('items'), ...place, seconds: [], items: [10, 1000] })],
    codec: ['f32', (precision) => withModel('pocket', precision, codecFrames)],
    pocket: [
      'f32',
      (precision) => withModel('pocket', precision, async (model) => [await zbbAudio(model, job('pocket'))]),
    ],
  };

  const rows: Row[] = [];
  for (const part of parts) {
    const [precision, measure] = work[part];
    console.error(`Timing ${part} at ${precision} on ${backend}`);
    rows.push(...(await measure(precision)).map((row) => ({ ...row, precision })));
  }
  if (flags.peer) {
    console.error('Timing moshi');
    const times = timePeer(rows, { python: flags.peer, folder, device: isCpu ? 'cpu' : 'cuda', threads });
    for (const [n, row] of rows.entries()) row.theirs = times[n];
  }

  const hardware = `${description}, ${isCpu ? `${threads} threads` : backend}`;
  console.log(flags.json ? JSON.stringify({ hardware, rows }, null, 2) : `${hardware}\n\n${formatTable(rows)}`);
}

const scratch = mkdtempSync(join(tmpdir(), 'bargein-bench-'));
await new Command('npm run bench --')
  .addOption(
    new Option(
      '--parts <names...>',
      'what to time (default: one, many and zbb on a GPU; one, many, start, codec and pocket on a CPU)',
    ).choices(PARTS),
  )
  .option('--model <folder>', "a Moshi checkpoint (default: random weights of the 7B's shapes)")
  .option('--device <name>', 'auto, cpu, cuda, vulkan or metal')
  .option('--precision <name>', 'for every part (default: bf16 for batches on a GPU, otherwise q8)')
  .option('--threads <n>', 'CPU threads, for both sides', Number)
  .option('--batch <n>', 'conversations that step together, in many and zbb', Number)
  .option('--limit <n>', "a sample of the ZBB's items", Number)
  .option('--peer <python>', 'a Python that has the moshi package, to time it too')
  .option('--json', 'print JSON')
  .action((flags) => bench(flags, scratch))
  .parseAsync()
  .finally(() => rmSync(scratch, { recursive: true }))
  .catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    console.error(error.message);
    process.exitCode = 2;
  });
