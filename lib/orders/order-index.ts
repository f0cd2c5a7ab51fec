import { Bucket, type Entries, hashKey, type PackedBucket } from './bucket.js';
import { OpenOrder } from './open-order.js';

/** An order under its first id, or, under each later id, the key of the first. */
type Entry = OpenOrder | string;

const MAX_ACTIVE_ENTRIES = 65_536;
const MAX_MEAN_BUCKET_ENTRIES = 128;
const KEY_END = '\x01';
const ALIAS_MARK = '\x03';

/**
 * Finds open orders by any of their ids. Entries in recent use are objects; the others rest as text in buckets chosen
 * by hash. So the work of a pass follows the orders that it touches, not the orders that are open.
 */
export class OrderIndex {
  /** A key is here or in a bucket, never in both. */
  private readonly active = new Map<string, Entry>();
  /** Always a power of two of them. */
  private buckets: Bucket[];
  private restingCount: number;

  constructor(packed?: readonly PackedBucket[]) {
    this.buckets = packed?.map((bucket) => new Bucket(bucket)) ?? [new Bucket()];
    this.restingCount = packed?.reduce((count, { hashes }) => count + hashes.length, 0) ?? 0;
  }

  find(key: string): OpenOrder | undefined {
    const entry = key ? this.entry(key) : undefined;
    return typeof entry === 'string' ? (this.entry(entry) as OpenOrder) : entry;
  }

  /** Gives false, and does nothing, if a live order has the id. */
  open(order: OpenOrder): boolean {
    if (!this.vacate(order.key)) return false;
    this.active.set(order.key, order);
    return true;
  }

  /** Makes another id lead to the order, unless it belongs to a different one. */
  alias(order: OpenOrder, key: string, isAccepted: boolean): void {
    if (key === order.key) return;
    if (!order.aliases?.has(key)) {
      if (!this.vacate(key)) return;
      this.active.set(key, order.key);
    }
    order.aliases ??= new Map();
    order.aliases.set(key, isAccepted || order.aliases.get(key) === true);
  }

  close(order: OpenOrder): void {
    this.active.delete(order.key);
    if (!order.aliases) return;
    for (const key of order.aliases.keys()) if (!this.active.delete(key)) this.takeResting(key);
  }

  /** Call between messages only: it detaches the objects that `find` gave. */
  limitMemory(): void {
    if (this.active.size >= MAX_ACTIVE_ENTRIES) this.rest();
  }

  pack(): PackedBucket[] {
    this.rest();
    return this.buckets.map((bucket) => bucket.pack());
  }

  private vacate(key: string): boolean {
    const holder = this.find(key);
    return holder === undefined || (holder.canRelease(key) && holder.aliases!.delete(key));
  }

  private entry(key: string): Entry | undefined {
    const active = this.active.get(key);
    if (active !== undefined) return active;
    const record = this.takeResting(key);
    if (record === undefined) return undefined;
    const entry = record.startsWith(ALIAS_MARK) ? record.slice(1) : OpenOrder.decode(key, record);
    this.active.set(key, entry);
    return entry;
  }

  private takeResting(key: string): string | undefined {
    if (this.restingCount === 0) return undefined;
    const hash = hashKey(key);
    const record = this.buckets[hash & (this.buckets.length - 1)]!.take(hash, key + KEY_END);
    if (record !== undefined) this.restingCount--;
    return record;
  }

  private rest(): void {
    this.restingCount += this.active.size;
    this.resize();
    const entries: Entries = { hashes: [], lines: [] };
    for (const [key, entry] of this.active) {
      entries.hashes.push(hashKey(key));
      entries.lines.push(key + KEY_END + (typeof entry === 'string' ? ALIAS_MARK + entry : entry.encode()));
    }
    this.active.clear();
    this.distribute(entries);
  }

  /** Shrinking waits for a far smaller book, so that one near a threshold is not rehashed again and again. */
  private resize(): void {
    let count = 1;
    while (count * MAX_MEAN_BUCKET_ENTRIES < this.restingCount) count *= 2;
    const old = this.buckets;
    if (count <= old.length && count * 8 > old.length) return;
    this.buckets = Array.from({ length: count }, () => new Bucket());
    while (old.length > 0) this.distribute(old.pop()!.entries());
  }

  private distribute({ hashes, lines }: Entries): void {
    const groups = new Map<number, Entries>();
    hashes.forEach((hash, index) => {
      const place = hash & (this.buckets.length - 1);
      const group = groups.get(place) ?? { hashes: [], lines: [] };
      groups.set(place, group);
      group.hashes.push(hash);
      group.lines.push(lines[index]!);
    });
    for (const [place, group] of groups) this.buckets[place]!.append(group);
  }
}
