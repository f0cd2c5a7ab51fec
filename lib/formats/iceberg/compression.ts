import { promisify } from 'node:util';
import { deflateRaw, deflateRawSync, gunzip, gunzipSync, gzip, gzipSync, inflateRaw, inflateRawSync } from 'node:zlib';

const SYNCHRONOUS_BYTES = 256 * 1024;

/** A small input is done sooner than it is handed to another thread. */
function bySize(small: (bytes: Buffer) => Buffer, large: (bytes: Buffer) => Promise<Buffer>) {
  return async (bytes: Buffer): Promise<Buffer> => (bytes.length < SYNCHRONOUS_BYTES ? small(bytes) : large(bytes));
}

export const deflateBytes = bySize(deflateRawSync, promisify(deflateRaw));
export const inflateBytes = bySize(inflateRawSync, promisify(inflateRaw));
export const gzipBytes = bySize(gzipSync, promisify(gzip));
export const gunzipBytes = bySize(gunzipSync, promisify(gunzip));
