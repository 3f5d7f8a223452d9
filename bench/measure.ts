/** The same work for the peer. scripts/peer_speed/ has a function for each kind. */
export type PeerJob =
  /** That many conversations of up to `frames` frames, stepped `steps` times. */
  | { kind: 'steps'; conversations: number; frames: number; steps: number; codec: boolean }
  /** The time is for one frame. */
  | { kind: 'codec'; direction: 'encode' | 'decode'; streamed: boolean; frames: number }
  /** `folder` holds the items' audio and timelines. */
  | { kind: 'zbb'; folder: string };

export interface Measure {
  work: string;
  ms: number;
  peer?: PeerJob;
  /** For an option that adds to a step: the step without it. */
  plainMs?: number;
  /** For work that memory or the disk bounds: the time to only read its bytes. */
  floorMs?: number;
  /** For a whole process: its largest resident memory. */
  peakBytes?: number;
}

export const noise = (length: number): Float32Array => Float32Array.from({ length }, () => 0.1 * (Math.random() - 0.5));
