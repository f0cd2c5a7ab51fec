import { UsageError } from './errors.js';
import { canWriteZstd, noZstd } from './runtime/zstd.js';
import type { Compression, LoaderSettings } from './settings.js';

/** Gives the compression, if one was chosen, to the Parquet and Iceberg loaders. JSON is always gzipped. */
export function withCompression(loaders: LoaderSettings[], compression: Compression | undefined): LoaderSettings[] {
  if (compression === 'ZSTD' && loaders.every(({ format }) => format === 'json')) {
    throw new UsageError('The compression ZSTD is for Parquet and Iceberg, and only JSON is chosen.', {
      remedy: 'Name parquet or iceberg among the formats.',
    });
  }
  return loaders.map((loader) => (compression && loader.format !== 'json' ? { ...loader, compression } : loader));
}

export const lacksCompressor = ({ compression }: LoaderSettings): boolean => compression === 'ZSTD' && !canWriteZstd;

/** Call it before a loader is registered or run in this process. */
export function assertCompressor(loader: LoaderSettings): void {
  if (lacksCompressor(loader)) throw noZstd(loader.id);
}
