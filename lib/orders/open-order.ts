import { Fills, type StoredFills } from './fills.js';
import type { Spelling } from './message.js';
import type { Terms } from './terms.js';

export const UNFILLED = '0.0';

const SEPARATOR = '\x02';

type StoredParts = [fills: StoredFills | null, aliases: [string, boolean][] | null, pending: [string, Terms][] | null];

/** One replace chain. Most orders are never filled or replaced, so those parts are made on first use. */
export class OpenOrder {
  externalId: Spelling = '';
  cumulativeQuantity: Spelling = UNFILLED;
  /** As an event gave it. It is '' once a later change has outdated it. */
  reportedAverage: Spelling = '';
  fills: Fills | undefined;
  /** The keys of the chain's later ids, and whether each was accepted. */
  aliases: Map<string, boolean> | undefined;
  /** Unanswered replace requests, by the key of their new id. */
  pending: Map<string, Terms> | undefined;

  constructor(
    /** The key of the chain's first id. */
    readonly key: string,
    public terms: Terms,
    public destination: Spelling,
  ) {}

  static decode(key: string, record: string): OpenOrder {
    const [terms, destination, externalId, cumulativeQuantity, reportedAverage, parts] = record.split(SEPARATOR);
    const order = new OpenOrder(key, terms!, destination!);
    order.externalId = externalId!;
    order.cumulativeQuantity = cumulativeQuantity!;
    order.reportedAverage = reportedAverage!;
    if (parts) {
      const [fills, aliases, pending] = JSON.parse(parts) as StoredParts;
      if (fills) order.fills = Fills.restore(fills);
      if (aliases) order.aliases = new Map(aliases);
      if (pending) order.pending = new Map(pending);
    }
    return order;
  }

  encode(): string {
    const { terms, destination, externalId, cumulativeQuantity, reportedAverage, fills, aliases, pending } = this;
    const parts =
      fills || aliases || pending ? JSON.stringify([fills, aliases && [...aliases], pending && [...pending]]) : '';
    return [terms, destination, externalId, cumulativeQuantity, reportedAverage, parts].join(SEPARATOR);
  }

  /** The id of a rejected replace still leads to its chain, but only until another order wants it. */
  canRelease(key: string): boolean {
    return this.aliases?.get(key) === false && !this.pending?.has(key);
  }
}
