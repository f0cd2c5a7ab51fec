import type { RecordBatch } from '../core/model/records.js';

/**
 * A digest of rows that can be computed again from what a format gives back, even after another engine has rewritten
 * the files. Rows are added in sequence order; how they are split between calls makes no difference.
 */
export interface RowDigest {
  add(lines: Buffer): void;
  /** SHA-256, in hex. */
  finish(): string;
}

export interface EncodedFile {
  readonly body: Buffer;
  /** What the format's `RowDigest` gives for the same rows. */
  readonly digest: string;
  /** How many values the format had to round or clamp. */
  readonly rounded?: number;
  readonly clamped?: number;
}

/** Builds one file. It keeps no more in memory than its format demands. */
export interface RowEncoder<File extends EncodedFile = EncodedFile> {
  /** Takes whole canonical lines, in sequence order. Throws `MalformedLineError` for one that it cannot read. */
  add(rows: Pick<RecordBatch, 'lines'>): Promise<void>;
  finish(): Promise<File>;
  /** Frees an encoder that will not be finished. */
  discard(): void;
}

/** How the rows of one table are written to a file, and read again. */
export interface FileFormat<File extends EncodedFile = EncodedFile> {
  /** With its dot. */
  readonly extension: string;
  readonly contentType: string;
  createEncoder(): RowEncoder<File>;
  createDigest(): RowDigest;
  /** Gives the rows as whole canonical lines, in the file's order, a bounded piece at a time. Throws on damage. */
  decode(body: Buffer): AsyncIterable<Buffer>;
  /** The canonical lines that `decode` would give back for these: the format's stated rounding, applied. */
  asStored(lines: Buffer): Buffer;
}
