// Writes Opus in Ogg (RFC 7845), to the sample: decoding gives the same length, with no delay.
import { chunksOf, range } from '../lists.js';
import { CRC_OFFSET, checksumOf, END_OF_STREAM, HEADER_BYTES } from './formats/ogg.js';
import { CLOCK_RATE } from './formats/opus.js';

export const OPUS_RATE = 24000;
const TICKS = CLOCK_RATE / OPUS_RATE;
/** 20 ms. */
const PACKET_SAMPLES = OPUS_RATE / 50;
/** libopus looks 6.5 ms ahead. */
const DELAY_SAMPLES = 156;
/** A page holds 255 segments, and a packet takes 6 at most. */
const PAGE_PACKETS = 40;
const START_OF_STREAM = 2;

function pageOf(packets: Buffer[], sequence: number, granule: number, flags: number): Buffer {
  const segments = packets.flatMap(({ length }) => [...Array(Math.floor(length / 255)).fill(255), length % 255]);
  const page = Buffer.concat([Buffer.alloc(HEADER_BYTES), Buffer.from(segments), ...packets]);
  page.write('OggS');
  page[5] = flags;
  page.writeBigInt64LE(BigInt(granule), 6);
  page.writeUInt32LE(sequence, 18);
  page[HEADER_BYTES - 1] = segments.length;
  page.writeInt32LE(checksumOf(page), CRC_OFFSET);
  return page;
}

function headerPages(): Buffer[] {
  const head = Buffer.alloc(19);
  head.write('OpusHead\x01\x01'); // version 1, one channel
  head.writeUInt16LE(DELAY_SAMPLES * TICKS, 10);
  head.writeUInt32LE(OPUS_RATE, 12);
  const noTags = Buffer.concat([Buffer.from('OpusTags'), Buffer.alloc(8)]);
  return [pageOf([head], 0, 0, START_OF_STREAM), pageOf([noTags], 1, 0, 0)];
}

/** Mono audio at `OPUS_RATE` as an Ogg Opus file. The same samples give the same bytes. */
export async function encodeOggOpus(samples: Float32Array, bitsPerSecond: number): Promise<Buffer> {
  const { default: OpusScript } = await import('opusscript');
  const count = Math.ceil((samples.length + DELAY_SAMPLES) / PACKET_SAMPLES);
  const pcm = new Int16Array(count * PACKET_SAMPLES);
  pcm.set(samples.map((sample) => Math.max(-32768, Math.min(32767, Math.round(sample * 32768)))));

  const encoder = new OpusScript(OPUS_RATE, 1, OpusScript.Application.AUDIO);
  encoder.setBitrate(bitsPerSecond);
  const packets = range(count).map((n) =>
    encoder.encode(Buffer.from(pcm.buffer, 2 * n * PACKET_SAMPLES, 2 * PACKET_SAMPLES), PACKET_SAMPLES),
  );
  encoder.delete();

  const pages = chunksOf(packets, PAGE_PACKETS).map((chunk, n, all) =>
    n === all.length - 1
      ? pageOf(chunk, n + 2, (samples.length + DELAY_SAMPLES) * TICKS, END_OF_STREAM)
      : pageOf(chunk, n + 2, (n + 1) * PAGE_PACKETS * PACKET_SAMPLES * TICKS, 0),
  );
  return Buffer.concat([...headerPages(), ...pages]);
}
