/** The other end of `encoding-thread.ts`. */

import { parentPort } from 'node:worker_threads';
import { describeError, WarehouseError } from '../errors.js';
import type { RowEncoder } from '../formats/format.js';
import { jsonFormat } from '../formats/json-format.js';
import { DirectFileBuilder, type ParquetOptions } from '../formats/parquet/write/file-builder.js';
import { eagerCollector } from '../runtime/heap.js';
import type { Reply, Request } from './encoding-thread.js';

function parquetEncoder(options: ParquetOptions): RowEncoder {
  const builder = new DirectFileBuilder(options);
  return {
    add: async (block) => builder.add(new Int32Array(block.buffer)),
    finish: () => builder.finish(),
    discard: () => builder.discard(),
  };
}

async function serve(encoder: RowEncoder, request: Request): Promise<Omit<Reply, 'call'>> {
  try {
    if (request.kind === 'add') for (const block of request.blocks) await encoder.add(Buffer.from(block));
    if (request.kind === 'discard') encoder.discard();
    return request.kind === 'finish' ? { encoded: await encoder.finish() } : {};
  } catch (error) {
    if (request.kind !== 'finish' || !(error instanceof WarehouseError)) throw error;
    return { refusal: describeError(error) };
  }
}

const collect = eagerCollector();

/** Each file's requests are served in turn. */
const files = new Map<number, { encoder: RowEncoder; turn: Promise<void> }>();

parentPort!.on('message', ({ call, request }: { call: number; request: Request }) => {
  collect();
  if (request.kind === 'open') {
    const encoder = request.parquet ? parquetEncoder(request.parquet) : jsonFormat.createEncoder();
    files.set(request.file, { encoder, turn: Promise.resolve() });
  }
  const file = files.get(request.file)!;
  if (request.kind === 'finish' || request.kind === 'discard') files.delete(request.file);
  file.turn = file.turn.then(async () => parentPort!.postMessage({ call, ...(await serve(file.encoder, request)) }));
});
