import { createHash } from 'node:crypto';
import { asStored } from './as-stored.js';
import { fractionDigitsOf } from './layout.js';
import type { ParquetFormat } from './parquet-file.js';
import { ParquetEncoder, type ParquetOptions } from './write/parquet-encoder.js';
import { packRows } from './write/row-packer.js';

export function parquetFormat(options: ParquetOptions): ParquetFormat {
  const { schema, flavour } = options;
  return {
    extension: '.parquet',
    contentType: 'application/vnd.apache.parquet',
    createEncoder: () => new ParquetEncoder(options),
    createDigest() {
      const hash = createHash('sha256');
      return {
        add(lines) {
          if (lines.length > 0) packRows({ lines }, options, (block) => hash.update(block));
        },
        finish: () => hash.digest('hex'),
      };
    },
    async *decode(body, deletedPositions) {
      const { decodeLines } = await import('./read/decode-lines.js');
      yield* decodeLines(body, schema, flavour, deletedPositions);
    },
    asStored: (lines) => asStored(lines, schema, fractionDigitsOf(flavour)),
  };
}
