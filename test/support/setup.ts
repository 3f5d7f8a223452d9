import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives the tests a cache and a scratch folder of their own, and fetches the real weights that they use. */
export default async function setup() {
  const root = mkdtempSync(join(tmpdir(), 'bargein-test-'));
  process.env.BARGEIN_CACHE = join(root, 'cache');
  process.env.TEST_SCRATCH = root;
  const { hubFile } = await import('../../src/checkpoints/hub.js');
  const repos = ['kyutai/mimi', 'openai/whisper-tiny', 'openai/whisper-base'];
  await Promise.all(repos.map((repo) => hubFile(repo, 'model.safetensors')));
  return () => rmSync(root, { recursive: true, force: true });
}
