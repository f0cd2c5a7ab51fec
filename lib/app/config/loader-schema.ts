import { z } from 'zod';
import { TABLE_NAMES } from '../../core/model/columns.js';
import { FILTER_NAMES } from '../../core/model/message-types.js';
import { COMPRESSIONS, FORMAT_NAMES, type LoaderSettings } from '../../core/settings.js';
import { STORAGE_CLASSES } from './storage-class.js';

const text = z.string().min(1);
const count = z.int().nonnegative();

const s3Access = z.strictObject({
  region: text.optional(),
  endpoint: text.optional(),
  pathStyle: z.boolean().optional(),
  accessKey: text.optional(),
  secretKey: text.optional(),
});

const iceberg = z.strictObject({
  catalog: z.discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('embedded') }),
    z.strictObject({ kind: z.literal('glue') }),
    z.strictObject({
      ...{ kind: z.literal('rest'), uri: text, warehouse: text.optional() },
      ...{
        token: text.optional(),
        credential: text.optional(),
        accessKey: text.optional(),
        secretKey: text.optional(),
      },
    }),
    z.strictObject({ kind: z.literal('jdbc'), uri: text, user: text.optional(), password: text.optional() }),
  ]),
  catalogName: text,
  namespace: text,
  tableName: text,
  properties: z.record(z.string(), z.string()),
});

/** Checks a loader's settings that come from JSON, such as a Lambda's environment or a stored registration. */
export const loaderSettingsSchema: z.ZodType<LoaderSettings> = z
  .strictObject({
    id: z.string().regex(/^[a-z0-9][a-z0-9-]*$/, 'must be lower-case letters, digits and hyphens'),
    table: z.enum(TABLE_NAMES),
    format: z.enum(FORMAT_NAMES),
    location: text,
    filter: z.enum(FILTER_NAMES).optional(),
    start: z.enum(['beginning', 'now']),
    commitPeriodMs: count,
    minBatchSize: count,
    maxBatchSize: count,
    storageClass: z.enum(STORAGE_CLASSES).optional(),
    compression: z.enum(COMPRESSIONS),
    s3: s3Access.optional(),
    iceberg: iceberg.optional(),
  })
  .refine((loader) => (loader.format === 'iceberg') === (loader.iceberg !== undefined), {
    path: ['iceberg'],
    message: 'must be present exactly when the format is iceberg',
  })
  .refine((loader) => loader.table !== 'orders' || loader.filter === undefined, {
    path: ['filter'],
    message: 'applies to messages only',
  });
