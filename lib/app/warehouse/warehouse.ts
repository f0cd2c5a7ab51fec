import type { StackDescription } from '../../aws/stack.js';
import { UsageError } from '../../core/errors.js';
import { systemClock } from '../../core/runtime/clock.js';
import type { Log } from '../../core/runtime/log.js';
import type { LoaderSettings, UnitSettings } from '../../core/settings.js';
import type { Store } from '../../core/store/store.js';
import { listCheckpoints } from '../../pipeline/loader/registry.js';
import type { PartitionCatalog } from '../../tables/plain-table.js';
import type { Table } from '../../tables/table.js';
import { resolveAccessSecrets } from '../config/secrets.js';
import { openStore } from './open-store.js';
import { openTable } from './open-table.js';
import { openState, pointToState } from './state-location.js';

export type WarehouseAddress = Pick<Warehouse, 'location' | 'unit' | 'stack'>;

/** A warehouse as a command sees it, whether a folder, a bucket, a configuration or a stack named it. */
export class Warehouse {
  private constructor(
    readonly root: Store,
    readonly state: Store,
    private readonly log: Log,
    readonly unit?: UnitSettings,
    readonly stack?: StackDescription,
  ) {}

  static async at(location: string, log: Log, unit?: UnitSettings): Promise<Warehouse> {
    const access = await resolveAccessSecrets(unit?.s3);
    const root = await openStore(location, access);
    const state = unit?.state === undefined ? await openState(root, access) : await openStore(unit.state, access);
    return new Warehouse(root, state, log, unit);
  }

  /** Reads nothing but the stack's outputs: a forwarder may not look into the data bucket. */
  static async ofStack(name: string, log: Log, unit?: UnitSettings): Promise<Warehouse> {
    const { describeStack } = await import('../../aws/stack.js');
    return Warehouse.described(await describeStack(name, unit?.region), log, unit);
  }

  /** The same warehouse, in another thread. */
  static reopen({ location, unit, stack }: WarehouseAddress, log: Log): Promise<Warehouse> {
    return stack ? Warehouse.described(stack, log, unit) : Warehouse.at(location, log, unit);
  }

  private static async described(stack: StackDescription, log: Log, unit?: UnitSettings): Promise<Warehouse> {
    const access = { region: stack.region };
    const [root, state] = [
      await openStore(stack.warehouseLocation, access),
      await openStore(stack.stateLocation, access),
    ];
    return new Warehouse(root, state, log, unit, stack);
  }

  get location(): string {
    return this.root.location;
  }

  /** The loaders that the stack or the configuration declares. They need not be registered yet. */
  get declaredLoaders(): readonly LoaderSettings[] | undefined {
    return (this.stack ?? this.unit)?.loaders;
  }

  /** The registered loaders. */
  async loaders(): Promise<LoaderSettings[]> {
    const registered = (await listCheckpoints(this.state)).map(({ settings }) => settings);
    if (registered.length > 0) {
      return registered.map((settings) => this.asDeclared(settings));
    }
    throw new UsageError(`${this.location} is not a warehouse: no loader is registered in ${this.state.location}.`, {
      remedy:
        'Check the location. `ember-warehouse run` makes a warehouse, and `adopt` takes over one that Ember wrote.',
    });
  }

  /** Opens the table of a loader as its checkpoint describes it. */
  openRegisteredTable = (settings: LoaderSettings): Promise<Table> => this.openTable(this.asDeclared(settings));

  /** Call it before the first write to the state. */
  claimState(): Promise<void> {
    return pointToState(this.root, this.state);
  }

  async openTable(settings: LoaderSettings): Promise<Table> {
    const { location: warehouseLocation, log, stack } = this;
    const inRegion = stack ? { ...settings, s3: { region: stack.region, ...settings.s3 } } : settings;
    const partitions = await this.partitionCatalog(settings);
    return openTable(inRegion, {
      warehouseLocation,
      clock: systemClock,
      random: Math.random,
      log,
      partitions,
    });
  }

  /** Glue's list of a JSON or Parquet table's partitions, if a stack defines that table. */
  async partitionCatalog(settings: LoaderSettings): Promise<PartitionCatalog | undefined> {
    const { stack, log } = this;
    const { id, format } = settings;
    if (!stack?.databases[format] || format === 'iceberg' || !stack.loaders.some((loader) => loader.id === id))
      return undefined;
    const { glueTableOf } = await import('../../aws/stack-tables.js');
    const { GluePartitions } = await import('../../aws/glue/glue-partitions.js');
    const { glue, table } = glueTableOf(stack, settings);
    return new GluePartitions(glue, table, { clock: systemClock, log });
  }

  /** Where a registered loader is declared too, that version may hold credentials. */
  private asDeclared(settings: LoaderSettings): LoaderSettings {
    return this.declaredLoaders?.find(({ id }) => id === settings.id) ?? settings;
  }
}
