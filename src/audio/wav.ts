const HEADER_BYTES = 44;

/** 16-bit PCM, clipped to full scale. A channel that is shorter than the longest ends in silence. */
export function encodeWav(channels: readonly Float32Array[], sampleRate: number): Uint8Array {
  if (channels.length === 0) throw new RangeError('A WAV file needs at least one channel');
  const frameBytes = 2 * channels.length;
  const dataBytes = frameBytes * Math.max(...channels.map((channel) => channel.length));
  const bytes = Buffer.alloc(HEADER_BYTES + dataBytes);
  bytes.write('RIFF', 0);
  bytes.writeUInt32LE(bytes.length - 8, 4);
  bytes.write('WAVEfmt ', 8);
  bytes.writeUInt32LE(16, 16); // size of the format chunk
  bytes.writeUInt16LE(1, 20); // PCM
  bytes.writeUInt16LE(channels.length, 22);
  bytes.writeUInt32LE(sampleRate, 24);
  bytes.writeUInt32LE(sampleRate * frameBytes, 28);
  bytes.writeUInt16LE(frameBytes, 32);
  bytes.writeUInt16LE(16, 34); // bits a sample
  bytes.write('data', 36);
  bytes.writeUInt32LE(dataBytes, 40);
  const data = new DataView(bytes.buffer, bytes.byteOffset + HEADER_BYTES, dataBytes);
  channels.forEach((channel, index) => {
    for (let i = 0; i < channel.length; i++) {
      const value = Math.max(-32768, Math.min(32767, Math.round(channel[i] * 32768)));
      data.setInt16(i * frameBytes + 2 * index, value, true);
    }
  });
  return bytes;
}
