import { buffer } from 'node:stream/consumers';
import { InputError, messageOf } from '../errors.js';
import { readInputFile } from '../input-file.js';
import { toFloat32 } from './floats.js';

export interface TorchTensor {
  shape: number[];
  /** Row-major. Integers are exact up to 2^24, and larger ones are refused. */
  values: Float32Array;
}

type ReadStorage = (bytes: Buffer) => Float32Array;

function readLongs(bytes: Buffer): Float32Array {
  return Float32Array.from({ length: bytes.length / 8 }, (_, i) => {
    const value = Number(bytes.readBigInt64LE(8 * i));
    // The rest of a storage may be anything, so only a tensor that uses this value is refused.
    return Math.abs(value) <= 2 ** 24 ? value : Number.NaN;
  });
}

const STORAGES: Record<string, ReadStorage> = {
  'torch.FloatStorage': (bytes) => toFloat32(bytes, 'F32'),
  'torch.HalfStorage': (bytes) => toFloat32(bytes, 'F16'),
  'torch.BFloat16Storage': (bytes) => toFloat32(bytes, 'BF16'),
  'torch.LongStorage': readLongs,
};

interface Storage {
  values: Float32Array;
  integer: boolean;
}

/** What the pickle says of a tensor. */
class View {
  constructor(
    readonly storage: Storage,
    readonly offset: number,
    readonly shape: number[],
    readonly strides: number[],
  ) {}
}

function gather(name: string, { storage, offset, shape, strides }: View): TorchTensor {
  const count = shape.reduce((product, size) => product * size, 1);
  const last = shape.reduce((index, size, axis) => index + (size - 1) * strides[axis], offset);
  const natural = [offset, ...shape, ...strides].every((n) => Number.isInteger(n) && n >= 0);
  if (!natural || (count > 0 && !(last < storage.values.length))) throw new Error(`"${name}" lies outside its storage`);
  const values = new Float32Array(count);
  for (let i = 0; i < count; i++) {
    let index = offset;
    for (let axis = shape.length - 1, rest = i; axis >= 0; axis--) {
      index += (rest % shape[axis]) * strides[axis];
      rest = Math.floor(rest / shape[axis]);
    }
    values[i] = storage.values[index];
  }
  if (storage.integer && values.includes(Number.NaN)) throw new Error(`"${name}" holds integers beyond 2^24`);
  return { shape: [...shape], values };
}

/** The archive's files, named from below its one top folder, whose own name varies. */
async function unzip(bytes: Buffer): Promise<Map<string, Buffer>> {
  const { fromBufferPromise } = await import('yauzl');
  const zip = await fromBufferPromise(bytes).catch(() => {
    throw new Error('it is truncated, or is not the ZIP archive that PyTorch 1.6 and later write');
  });
  const files = new Map<string, Buffer>();
  for await (const entry of zip.eachEntry()) {
    files.set(entry.fileName.replace(/^[^/]*\//, ''), await buffer(await zip.openReadStreamPromise(entry)));
  }
  return files;
}

/** A pickle can call any function that it names, so only these names resolve, and none of them has an effect. */
const NAMES: Record<string, (...args: never[]) => unknown> = {
  ...STORAGES,
  'collections.OrderedDict': () => ({}),
  'torch._utils._rebuild_tensor_v2': (storage: Storage, offset: number, shape: number[], strides: number[]) =>
    new View(storage, offset, shape, strides),
  'torch._utils._rebuild_parameter': (tensor: View) => tensor,
};

async function unpickle(files: Map<string, Buffer>): Promise<unknown> {
  const { Parser } = await import('pickleparser');
  const file = (name: string): Buffer => {
    const bytes = files.get(name);
    if (!bytes) throw new Error(`the archive lacks ${name}`);
    return bytes;
  };
  if (files.get('byteorder')?.toString() === 'big') throw new Error('it is big-endian');
  const storages = new Map<string, Storage>();
  return new Parser({
    nameResolver: {
      resolve(module, name) {
        const allowed = NAMES[`${module}.${name}`];
        if (!allowed) throw new Error(`it uses ${module}.${name}, which is not allowed`);
        return allowed;
      },
    },
    persistentResolver: {
      resolve(id: unknown): Storage {
        // The device follows the key, and does not change the bytes.
        const [, read, key] = id as ['storage', ReadStorage, string];
        const storage = storages.get(key) ?? { values: read(file(`data/${key}`)), integer: read === readLongs };
        storages.set(key, storage);
        return storage;
      },
    },
  }).parse(file('data.pkl'));
}

/** Reads a `torch.save` dictionary of tensors, such as a PersonaPlex voice, without running any code from it. */
export async function readTorchDictionary(path: string): Promise<Record<string, TorchTensor>> {
  const bytes = await readInputFile(path, 'the PyTorch file');
  try {
    const root = await unpickle(await unzip(bytes));
    if (!root || Object.getPrototypeOf(root) !== Object.prototype) throw new Error('it does not hold a dictionary');
    // A state_dict carries its modules' versions as an attribute, which the parser sets as a key.
    const entries = Object.entries(root).filter(([name]) => name !== '_metadata');
    return Object.fromEntries(
      entries.map(([name, view]) => {
        if (!(view instanceof View)) throw new Error(`"${name}" is not a tensor`);
        return [name, gather(name, view)];
      }),
    );
  } catch (error) {
    throw new InputError(
      `Cannot read the PyTorch file ${path}: ${messageOf(error)}. ` +
        'Give a complete torch.save dictionary of float32, float16, bfloat16 or int64 tensors.',
    );
  }
}
