import { crc32 } from 'node:zlib';
import { WarehouseError } from '../errors.js';
import type { PackedBucket } from './bucket.js';

/*
 * Little-endian throughout:
 *   header   "EWOB", version (u32), CRC-32 of all that follows (u32), buckets (u32), orders (f64), orphan events (f64)
 *   bucket   entries (u32), compressed bytes (u32), a hash for each entry (u32), the entries' lines in Brotli
 */
const MAGIC = 'EWOB';
const VERSION = 1;
const AT = { version: 4, checksum: 8, bucketCount: 12, size: 16, orphanEvents: 24, buckets: 32 };
const BUCKET_HEADER_BYTES = 8;

export interface BookContents {
  readonly size: number;
  readonly orphanEvents: number;
  readonly buckets: readonly PackedBucket[];
}

const storedBytes = ({ hashes, compressed }: PackedBucket): number =>
  BUCKET_HEADER_BYTES + hashes.byteLength + compressed.length;

export function encodeSnapshot({ size, orphanEvents, buckets }: BookContents): Buffer {
  const bytes = Buffer.allocUnsafe(buckets.reduce((total, bucket) => total + storedBytes(bucket), AT.buckets));
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  bytes.write(MAGIC, 'latin1');
  bytes.writeUInt32LE(VERSION, AT.version);
  bytes.writeUInt32LE(buckets.length, AT.bucketCount);
  bytes.writeDoubleLE(size, AT.size);
  bytes.writeDoubleLE(orphanEvents, AT.orphanEvents);
  let at = AT.buckets;
  for (const { hashes, compressed } of buckets) {
    at = bytes.writeUInt32LE(hashes.length, at);
    at = bytes.writeUInt32LE(compressed.length, at);
    for (let index = 0; index < hashes.length; index++, at += 4) view.setUint32(at, hashes[index]!, true);
    at += compressed.copy(bytes, at);
  }
  bytes.writeUInt32LE(crc32(bytes.subarray(AT.bucketCount)), AT.checksum);
  return bytes;
}

function unusable(cause: string): WarehouseError {
  return new WarehouseError(`The snapshot of open orders ${cause}.`, {
    remedy: 'It is only a cache: without it, the open orders are rebuilt from the messages of the term.',
  });
}

/** The buckets share `bytes`. */
export function decodeSnapshot(bytes: Buffer): BookContents {
  if (bytes.length < AT.buckets || bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) {
    throw unusable('is damaged: it has no header');
  }
  const version = bytes.readUInt32LE(AT.version);
  if (version !== VERSION) throw unusable(`has format version ${version}, and this release reads version ${VERSION}`);
  if (bytes.readUInt32LE(AT.checksum) !== crc32(bytes.subarray(AT.bucketCount))) {
    throw unusable('is damaged: its checksum does not match');
  }
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const buckets: PackedBucket[] = [];
  for (let at = AT.buckets, left = bytes.readUInt32LE(AT.bucketCount); left > 0; left--) {
    const hashes = new Uint32Array(bytes.readUInt32LE(at));
    const compressedBytes = bytes.readUInt32LE(at + 4);
    at += BUCKET_HEADER_BYTES;
    for (let index = 0; index < hashes.length; index++, at += 4) hashes[index] = view.getUint32(at, true);
    buckets.push({ hashes, compressed: bytes.subarray(at, at + compressedBytes) });
    at += compressedBytes;
  }
  return { size: bytes.readDoubleLE(AT.size), orphanEvents: bytes.readDoubleLE(AT.orphanEvents), buckets };
}
