import type { ColumnStatistics, LeafType } from '../parquet-file.js';

type Bounds = ColumnStatistics['bounds'];

/** Compares two bounds, spelled as in `ColumnStatistics`. */
export function compareBounds(type: LeafType, a: Buffer, b: Buffer): number {
  if (type === 'string') return a.compare(b);
  if (type === 'decimal') return a.readInt8() - b.readInt8() || a.compare(b);
  if (type === 'long' || type === 'timestamp') return Number(a.readBigInt64LE() - b.readBigInt64LE());
  return a.readIntLE(0, a.length) - b.readIntLE(0, b.length);
}

export function mergeBounds(type: LeafType, a: Bounds, b: Bounds): Bounds {
  if (!a || !b) return a ?? b;
  return {
    min: compareBounds(type, a.min, b.min) <= 0 ? a.min : b.min,
    max: compareBounds(type, a.max, b.max) <= 0 ? b.max : a.max,
  };
}
