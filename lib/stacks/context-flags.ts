import { Duration } from 'aws-cdk-lib';
import { ObjectLockRetention, StorageClass } from 'aws-cdk-lib/aws-s3';
import { z } from 'zod';
import { nearest } from '../app/config/nearest.js';
import { UsageError } from '../core/errors.js';
import { COMPRESSIONS, FORMAT_NAMES } from '../core/settings.js';

const text = z.string().min(1, 'must not be empty');
const yesOrNo = z.enum(['true', 'false'], 'must be true or false').transform((value) => value === 'true');
const WHOLE_NUMBER = /^[1-9]\d*$/;
const wholeNumber = z.string().regex(WHOLE_NUMBER, 'must be a whole number above 0').transform(Number);

const listOf = <Item>(item: z.ZodType<Item, string>) =>
  text.transform((value) => [...new Set(value.split(',').map((part) => part.trim()))]).pipe(z.array(item));

/** `NAME:DAYS`. */
const withDays = (names: RegExp, example: string) =>
  z
    .string()
    .regex(new RegExp(`^(${names.source}):[1-9]\\d*$`), `must look like ${example}`)
    .transform((value) => ({ name: value.split(':')[0]!, days: Duration.days(Number(value.split(':')[1])) }));

const roleNames = listOf(z.string().regex(/^[\w+=.@-]{1,64}$/, "must be roles' names, and not their ARNs"));
const KEY_ARN = /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\//;

const FLAGS = {
  name: z.string().regex(/^[A-Za-z][A-Za-z0-9-]{0,99}$/, 'must be letters, digits and hyphens, starting with a letter'),
  config: text,
  unit: text,
  formats: listOf(z.enum(FORMAT_NAMES, `must be some of ${FORMAT_NAMES.join(',')}`)),
  compression: z.enum(COMPRESSIONS, `must be one of ${COMPRESSIONS.join(', ')}`),
  icebergCatalog: z.enum(['glue', 's3tables'], 'must be glue or s3tables'),
  tableBucket: z.string().regex(/^arn:[\w-]+:s3tables:/, "must be a table bucket's ARN"),
  shards: z.union([z.literal('on-demand'), wholeNumber], 'must be a whole number above 0, or on-demand'),
  streamRetentionHours: wholeNumber.transform((hours) => Duration.hours(hours)),
  bucket: text,
  stateBucket: text,
  prefix: text,
  kmsKey: z.string().regex(new RegExp(`^new$|${KEY_ARN.source}`), "must be new, or a key's ARN"),
  transitions: listOf(
    withDays(/[A-Z_]+/, 'INTELLIGENT_TIERING:30,GLACIER_IR:365').transform(({ name, days }) => ({
      storageClass: new StorageClass(name),
      transitionAfter: days,
    })),
  ),
  allowArchiveStorageClass: yesOrNo,
  objectLock: withDays(/governance|compliance/, 'governance:365 or compliance:2555').transform(({ name, days }) =>
    name === 'compliance' ? ObjectLockRetention.compliance(days) : ObjectLockRetention.governance(days),
  ),
  sealKeys: listOf(text),
  database: text,
  projection: yesOrNo,
  scanLimitGiB: wholeNumber,
  optimizers: yesOrNo,
  loaderMemoryMiB: wholeNumber,
  pieceConcurrency: wholeNumber,
  compactAtHour: z
    .string()
    .regex(/^([01]?\d|2[0-3])$/, 'must be an hour from 0 to 23, in UTC')
    .transform(Number),
  retentionDays: wholeNumber,
  vpc: text,
  subnets: listOf(text),
  securityGroups: listOf(text),
  permissionsBoundary: text,
  tags: listOf(
    z
      .string()
      .regex(/^[^=]+=/, 'must look like team=trading,env=prod')
      .transform((tag) => [tag.slice(0, tag.indexOf('=')), tag.slice(tag.indexOf('=') + 1)] as const),
  ).transform((tags) => Object.fromEntries(tags)),
  alarmEmail: z.email('must be an e-mail address'),
  runbookUrl: z.url('must be a URL'),
  vaultAddress: z.string().regex(/^https?:\/\/[^@]+$/, 'must be a URL with no password in it'),
  vaultToken: text,
  quickSight: text,
  forwarderRole: roleNames,
  analystRole: roleNames,
  maintainerRole: roleNames,
  setUpAgain: text,
  lakeFormation: z.union([yesOrNo, z.string().regex(/^arn:[\w-]+:iam::/)], "must be true, false or a role's ARN"),
  catalogKey: z.string().regex(KEY_ARN, "must be a key's ARN"),
};

const flagsSchema = z.object(FLAGS).partial();
export type ContextFlags = z.output<typeof flagsSchema>;
export const FLAG_NAMES = Object.keys(FLAGS);

const NEEDS: Partial<Record<keyof ContextFlags, keyof ContextFlags>> = {
  unit: 'config',
  tableBucket: 'icebergCatalog',
  vpc: 'subnets',
  subnets: 'vpc',
  securityGroups: 'vpc',
  vaultAddress: 'vaultToken',
  vaultToken: 'vaultAddress',
};

/** Reads `-c NAME=VALUE` and the `context` of cdk.json. Errors never quote a value, which may be a secret. */
export function readFlags(context: Readonly<Record<string, unknown>>): ContextFlags {
  // CDK's own keys all have punctuation.
  const given = Object.entries(context).filter(([name]) => /^\w+$/.test(name));
  for (const [name, value] of given) {
    if (!FLAG_NAMES.includes(name)) {
      throw new UsageError(`There is no context flag ${name}.`, {
        remedy: `Did you mean ${nearest(name, FLAG_NAMES)}?`,
      });
    }
    const needed = NEEDS[name as keyof ContextFlags];
    if (needed && context[needed] === undefined) throw new UsageError(`The context flag ${name} also needs ${needed}.`);
    if (typeof value === 'object' && !Array.isArray(value))
      throw new UsageError(`The context flag ${name} must be text.`);
  }
  const { data, error } = flagsSchema.safeParse(Object.fromEntries(given.map(([name, value]) => [name, `${value}`])));
  if (data) return data;
  const { path, message } = error.issues[0]!;
  throw new UsageError(`The context flag ${String(path[0])} ${message}.`);
}
