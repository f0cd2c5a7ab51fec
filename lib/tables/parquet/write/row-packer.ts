import { isUtf8 } from 'node:buffer';
import { MalformedLineError } from '../../../core/errors.js';
import { scanned } from '../../../core/kernel/batch-builder.js';
import { kernel, workspace } from '../../../core/kernel/kernel.js';
import type { RecordBatch } from '../../../core/model/records.js';
import { fractionDigitsOf } from '../layout.js';
import type { Encoding } from './row-group.js';

/**
 * Packs rows for both the digest and the columns. Each value that is not null becomes a header word (tag and byte
 * length) and its bytes as Parquet stores them, padded with zeros to whole words. Receipts hold digests of these bytes:
 * the layout, which docs/how-it-works.md defines, must not change.
 *
 * `take` gets whole rows, in blocks that are valid only during the call.
 */
export function packRows(
  rows: Pick<RecordBatch, 'lines'>,
  { schema, flavour }: Encoding,
  take: (block: Buffer) => void,
) {
  const { rounded, clamped } = kernel;
  rounded.value = 0;
  clamped.value = 0;
  const batch = scanned(rows, schema);
  if (!isUtf8(batch.abbreviated)) throw new MalformedLineError('A line is not valid UTF-8.');
  workspace.transform(batch, kernel.packRows, fractionDigitsOf(flavour), take);
  return { rounded: rounded.value, clamped: clamped.value };
}
