const refusal = (name, httpStatusCode = 400) => Object.assign(new Error(name), { name, $metadata: { httpStatusCode } });

/** What becomes of one CreateTable or UpdateTable. */
type GlueFate =
  | 'answered'
  /** It times out, and has no effect. */
  | 'dropped'
  /** It takes effect, and times out. */
  | 'reply lost'
  /** It takes effect, and the SDK's own retry is refused because of it. */
  | 'retried'
  /** It times out, and reaches Glue at the next `deliverLate`. */
  | 'late';

/**
 * A Glue client with the Data Catalog behind it, for `GlueCatalog`. Unlike moto, it checks `VersionId` and has a quota
 * of table versions. It waits for nothing but microtasks and `onWrite`.
 */
export class FakeGlue {
  readonly databases = new Map();
  /** By `database.table`. */
  readonly tables = new Map();
  versionQuota = 10;
  onWrite: () => GlueFate | Promise<GlueFate> = () => 'answered';
  /** Runs between a write's effect and its reply. */
  afterWrite = async () => {};
  private readonly versionCounts = new Map();
  private readonly late = [];

  async send(command) {
    const action = command.constructor.name.replace(/Command$/, '');
    const perform = () => structuredClone(this[action](structuredClone(command.input)) ?? {});
    if (action !== 'CreateTable' && action !== 'UpdateTable') return perform();
    const fate = await this.onWrite();
    if (fate === 'late') this.late.push(perform);
    if (fate === 'late' || fate === 'dropped') throw refusal('TimeoutError', 408);
    const reply = perform();
    await this.afterWrite();
    if (fate === 'reply lost') throw refusal('TimeoutError', 408);
    return fate === 'retried' ? perform() : reply;
  }

  destroy() {}

  /** Gives how many of the late writes Glue accepted. */
  deliverLate() {
    return this.late.splice(0).filter((perform) => {
      try {
        return perform();
      } catch {
        return false;
      }
    }).length;
  }

  GetDatabase({ Name }) {
    if (!this.databases.has(Name)) throw refusal('EntityNotFoundException');
    return { Database: this.databases.get(Name) };
  }

  CreateDatabase({ DatabaseInput }) {
    if (this.databases.has(DatabaseInput.Name)) throw refusal('AlreadyExistsException');
    this.databases.set(DatabaseInput.Name, DatabaseInput);
  }

  GetTable({ DatabaseName, Name }) {
    const Table = this.tables.get(`${DatabaseName}.${Name}`);
    if (!Table) throw refusal('EntityNotFoundException');
    return { Table };
  }

  CreateTable({ DatabaseName, TableInput }) {
    const key = `${DatabaseName}.${TableInput.Name}`;
    this.GetDatabase({ Name: DatabaseName });
    if (this.tables.has(key)) throw refusal('AlreadyExistsException');
    this.tables.set(key, { ...TableInput, DatabaseName, VersionId: '0' });
    this.versionCounts.set(key, 1);
  }

  UpdateTable({ DatabaseName, TableInput, VersionId, SkipArchive }) {
    const key = `${DatabaseName}.${TableInput.Name}`;
    const { Table } = this.GetTable({ DatabaseName, Name: TableInput.Name });
    // Glue would accept this, and overwrite whatever another writer had committed.
    if (VersionId === undefined) throw refusal('InvalidInputException');
    if (VersionId !== Table.VersionId) throw refusal('ConcurrentModificationException');
    const versions = this.versionCounts.get(key) + (SkipArchive ? 0 : 1);
    if (versions > this.versionQuota) throw refusal('ResourceNumberLimitExceededException');
    this.versionCounts.set(key, versions);
    this.tables.set(key, { ...TableInput, DatabaseName, VersionId: String(Number(VersionId) + 1) });
  }
}
