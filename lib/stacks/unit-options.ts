import { readUnit } from '../app/config/read-unit.js';
import { UsageError } from '../core/errors.js';
import type { LoaderSettings } from '../core/settings.js';
import { parseLocation } from '../core/store/location.js';
import type { ContextFlags } from './context-flags.js';
import { isArchiveClass } from './refusals.js';

/** What a unit of `ember.conf` decides about the stacks. */
interface UnitOptions {
  readonly name?: string;
  readonly region?: string;
  readonly bucket?: string;
  readonly prefix?: string;
  readonly stateBucket?: string;
  readonly streamName?: string;
  readonly allowArchiveStorageClass: boolean;
  readonly loaders?: readonly LoaderSettings[];
}

export async function readUnitOptions(flags: ContextFlags): Promise<UnitOptions | undefined> {
  if (!flags.config) return undefined;
  const unit = await readUnit(flags.config, flags.unit);
  const warehouse = unit.warehouse === undefined ? undefined : parseLocation(unit.warehouse);
  if (typeof warehouse === 'string' || unit.s3?.endpoint) {
    throw new UsageError(`The warehouse of the unit ${unit.id} is not in Amazon S3.`, {
      remedy: `Give it a bucket, or run it on the host with \`data-warehouse ${unit.id}\`.`,
    });
  }
  const state = unit.state === undefined ? undefined : parseLocation(unit.state);
  if (typeof state === 'string' || state?.prefix) {
    throw new UsageError(`The state of the unit ${unit.id}, ${unit.state}, is not a bucket of its own.`, {
      remedy: 'Leave `state` out, and the stack makes one.',
    });
  }
  const loaders = unit.loaders.length > 0 ? unit.loaders : undefined;
  const decided = {
    formats: loaders,
    compression: loaders,
    bucket: warehouse,
    prefix: warehouse,
    stateBucket: state,
    name: unit.stack,
  };
  for (const [flag, value] of Object.entries(decided)) {
    if (value === undefined || flags[flag as keyof typeof decided] === undefined) continue;
    throw new UsageError(`The context flag ${flag} cannot be used here: the unit ${unit.id} decides it.`);
  }
  return {
    name: nameIn(unit.stack),
    region: unit.region,
    ...warehouse,
    stateBucket: state?.bucket,
    streamName: nameIn(unit.stream),
    // The file was refused above unless it said that it means such a class.
    allowArchiveStorageClass: unit.loaders.some(({ storageClass }) => storageClass && isArchiveClass(storageClass)),
    loaders,
  };
}

/** The ARN of a stack or a stream has its name after the first slash. */
const nameIn = (nameOrArn?: string) => (nameOrArn?.startsWith('arn:') ? nameOrArn.split('/')[1] : nameOrArn);
