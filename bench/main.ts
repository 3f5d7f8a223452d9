// `npm run bench`: times the engine, and Kyutai's runtime on the same work. docs/performance.md explains the rows.
import { type DuplexModel, InputError, loadModel, type ModelOptions, type Precision } from 'bargein';
import { Command, Option } from 'commander';
import { selectDevice } from '#dist/tensor/select.js';
import { randomMoshi } from './checkpoint.js';
import { timePeer } from './peer.js';
import { formatTable, type Row } from './table.js';
import { batchStep, type Measure, oneStep, wholeFrame, zbbSteps } from './work.js';

const PARTS = ['one', 'many', 'zbb'] as const;

interface Flags extends Pick<ModelOptions, 'device' | 'threads' | 'precision'> {
  parts?: (typeof PARTS)[number][];
  model?: string;
  limit?: number;
  batch?: number;
  peer?: string;
  json?: boolean;
}

async function bench(flags: Flags): Promise<void> {
  const { backend, description, threads, arena } = await selectDevice(flags);
  arena.close();
  const isCpu = backend === 'cpu';
  const { model: folder = randomMoshi(), parts = isCpu ? ['one', 'many'] : PARTS } = flags;

  const rows: Row[] = [];
  const measureAt = async (precision: Precision, work: (model: DuplexModel) => Promise<Measure[]>): Promise<void> => {
    console.error(`Timing at ${precision} on ${backend}`);
    const model = await loadModel(folder, { device: backend, threads, precision });
    rows.push(...(await work(model)).map((measure) => ({ ...measure, precision })));
    model.close();
  };
  if (parts.includes('one')) {
    await measureAt(flags.precision ?? 'q8', async (model) => [...oneStep(model), await wholeFrame(model)]);
  }
  if (parts.includes('many') || parts.includes('zbb')) {
    const widths = !parts.includes('many') ? [] : flags.batch ? [flags.batch] : isCpu ? [32] : [32, 100];
    await measureAt(flags.precision ?? (isCpu ? 'q8' : 'bf16'), async (model) => [
      ...widths.map((slots) => batchStep(model, slots)),
      ...(parts.includes('zbb') ? [await zbbSteps(model, { limit: flags.limit, batch: flags.batch })] : []),
    ]);
  }
  if (flags.peer) {
    console.error('Timing moshi');
    const times = timePeer(rows, { python: flags.peer, folder, device: isCpu ? 'cpu' : 'cuda', threads });
    for (const [n, row] of rows.entries()) row.theirs = times[n];
  }

  const hardware = `${description}, ${isCpu ? `${threads} threads` : backend}`;
  console.log(flags.json ? JSON.stringify({ hardware, rows }, null, 2) : `${hardware}\n\n${formatTable(rows)}`);
}

await new Command('npm run bench --')
  .addOption(new Option('--parts <names...>', 'what to time (default: all, but zbb only on a GPU)').choices(PARTS))
  .option('--model <folder>', "a Moshi checkpoint (default: random weights of the 7B's shapes)")
  .option('--device <name>', 'auto, cpu, cuda, vulkan or metal')
  .option('--precision <name>', 'for every part (default: bf16 for batches on a GPU, otherwise q8)')
  .option('--threads <n>', 'CPU threads, for both sides', Number)
  .option('--batch <n>', 'conversations that step together, in many and zbb', Number)
  .option('--limit <n>', "a sample of the ZBB's items", Number)
  .option('--peer <python>', 'a Python that has the moshi package, to time it too')
  .option('--json', 'print JSON')
  .action(bench)
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    console.error(error.message);
    process.exitCode = 2;
  });
