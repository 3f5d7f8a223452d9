import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Starts the built CLI. */
export function start(args: (string | number)[], env = {}) {
  const child = spawn(process.execPath, [MAIN, ...args.map(String)], { env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const done = new Promise<typeof output & { status: number | null }>((resolve) =>
    child.on('close', (status) => resolve({ status, ...output })),
  );
  return { child, done };
}

export const bargein = (...args: (string | number)[]) => start(args).done;
