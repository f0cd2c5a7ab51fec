import zlib from 'node:zlib';
import { UsageError } from '../errors.js';

type Compress = (content: Buffer, options: { chunkSize: number; params: Record<number, number> }) => Buffer;

/** Node has it from 22.15 on. */
const { zstdCompressSync } = zlib as { zstdCompressSync?: Compress };

/** `ZSTD_c_compressionLevel`, which Node 20's types lack. */
const LEVEL_PARAMETER = 100;
/** After dictionary encoding, the default of 3 saves nothing. */
const LEVEL = 1;

export const canWriteZstd = zstdCompressSync !== undefined;

export const noZstd = (place: string): UsageError =>
  new UsageError(`${place} is to be compressed with ZSTD, which Node ${process.versions.node} cannot write.`, {
    remedy: 'Use Node 22.15 or later, or give its loader the compression GZIP.',
  });

export function zstd(content: Buffer): Buffer {
  if (!zstdCompressSync) throw noZstd('A Parquet file');
  // Room for the worst case: Node appends an empty frame when the output ends just where a chunk does.
  const chunkSize = content.length + (content.length >>> 7) + 128;
  return zstdCompressSync(content, { chunkSize, params: { [LEVEL_PARAMETER]: LEVEL } });
}
