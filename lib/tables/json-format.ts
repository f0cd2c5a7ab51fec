import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createGunzip, createGzip, type Gzip, gunzipSync, gzipSync } from 'node:zlib';
import { WarehouseError } from '../core/errors.js';
import { NEWLINE } from '../core/model/json-values.js';
import type { RecordBatch } from '../core/model/records.js';
import { THREAD_WORTHY_BYTES } from '../core/runtime/compression.js';
import type { EncodedFile, FileFormat, RowDigest, RowEncoder } from './format.js';

const GZIP = { level: 6, chunkSize: 128 * 1024 };
/** How much may wait for the compressing thread. */
const BACKLOG_BYTES = 4 * 1024 * 1024;
const MAX_STORED_LINE_BYTES = 32 * 1024 * 1024;

function createDigest(): RowDigest {
  const hash = createHash('sha256');
  return { add: (lines) => void hash.update(lines), finish: () => hash.digest('hex') };
}

/** Writes one gzip member. A small file is compressed at its end, and a large one as it grows. */
class JsonEncoder implements RowEncoder {
  private readonly digest = createDigest();
  private readonly output: Buffer[] = [];
  private waiting: Buffer[] = [];
  private waitingBytes = 0;
  private gzip: Gzip | undefined;

  async add({ lines }: Pick<RecordBatch, 'lines'>): Promise<void> {
    this.digest.add(lines);
    this.waitingBytes += lines.length;
    if (this.waitingBytes < THREAD_WORTHY_BYTES) {
      // A copy, so that a few lines do not keep their whole frame in memory.
      this.waiting.push(Buffer.from(lines));
      return;
    }
    this.gzip ??= createGzip(GZIP).on('data', (chunk: Buffer) => this.output.push(chunk));
    this.gzip.write(this.waiting.length > 0 ? Buffer.concat([...this.waiting, lines]) : lines);
    this.waiting = [];
    this.waitingBytes = 0;
    if (this.gzip.writableLength > BACKLOG_BYTES) await once(this.gzip, 'drain');
  }

  async finish(): Promise<EncodedFile> {
    const rest = Buffer.concat(this.waiting);
    if (this.gzip) await once(this.gzip.end(rest), 'end');
    const body = this.gzip ? Buffer.concat(this.output) : gzipSync(rest, { level: GZIP.level });
    return { body, digest: this.digest.finish() };
  }

  discard(): void {
    this.gzip?.destroy();
  }
}

function expand(body: Buffer): Iterable<Buffer> | AsyncIterable<Buffer> {
  // Gzip expands at most about a thousand times.
  if (body.length < 16 * 1024) return [gunzipSync(body)];
  return createGunzip({ chunkSize: 1024 * 1024 }).end(body);
}

async function* decode(body: Buffer): AsyncIterable<Buffer> {
  if (body.length === 0) throw new WarehouseError('it is empty');
  let partial: Buffer = Buffer.alloc(0);
  for await (const chunk of expand(body)) {
    const bytes = partial.length > 0 ? Buffer.concat([partial, chunk]) : chunk;
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    if (end > 0) yield bytes.subarray(0, end);
    partial = bytes.subarray(end);
    if (partial.length > MAX_STORED_LINE_BYTES) throw new WarehouseError('it has a line longer than Athena can read');
  }
  if (partial.length > 0) yield Buffer.concat([partial, Buffer.of(NEWLINE)]);
}

/** Gzipped JSON Lines: the canonical lines themselves, byte for byte. */
export const jsonFormat: FileFormat = {
  extension: '.json.gz',
  contentType: 'application/gzip',
  createEncoder: () => new JsonEncoder(),
  createDigest,
  decode,
  asStored: (lines) => lines,
};
