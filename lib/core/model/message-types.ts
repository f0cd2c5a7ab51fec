const REQUESTS = [
  'OrderNewRequest',
  'OrderReplaceRequest',
  'OrderCancelRequest',
  'OrderStatusRequest',
  'OrderDiscardRequest',
] as const;

const TRADES = ['OrderTradeReportEvent', 'OrderTradeCancelEvent', 'OrderTradeCorrectEvent'] as const;

const EVENTS = [
  'OrderPendingNewEvent',
  'OrderNewEvent',
  'OrderRejectEvent',
  'OrderPendingCancelEvent',
  'OrderCancelEvent',
  'OrderCancelRejectEvent',
  'OrderPendingReplaceEvent',
  'OrderReplaceEvent',
  'OrderReplaceRejectEvent',
  'OrderStatusEvent',
  'OrderRestateEvent',
  ...TRADES,
] as const;

export const MESSAGE_TYPES = [...REQUESTS, ...EVENTS] as const;
export type MessageType = (typeof MESSAGE_TYPES)[number];

export const FILTER_NAMES = ['EVENTS', 'TRADES'] as const;
export type Filter = (typeof FILTER_NAMES)[number];

const KEPT_BY: Record<Filter, ReadonlySet<MessageType>> = { EVENTS: new Set(EVENTS), TRADES: new Set(TRADES) };

export function passesFilter(type: MessageType, filter: Filter | undefined): boolean {
  return filter === undefined || KEPT_BY[filter].has(type);
}

export function isRequest(type: MessageType): boolean {
  return !KEPT_BY.EVENTS.has(type);
}

const SPELLINGS = MESSAGE_TYPES.map((type) => Buffer.from(`"${type}"`));

/** The place in `MESSAGE_TYPES` of the type that a quoted JSON value names, or -1. It builds no string. */
export function typeIndexAt(bytes: Buffer, start: number, end: number): number {
  const length = end - start;
  for (let index = 0; index < SPELLINGS.length; index++) {
    const quoted = SPELLINGS[index]!;
    if (quoted.length !== length) continue;
    let matched = 0;
    while (matched < length && bytes[start + matched] === quoted[matched]) matched++;
    if (matched === length) return index;
  }
  return -1;
}

export const messageTypeAt = (bytes: Buffer, start: number, end: number): MessageType | undefined =>
  MESSAGE_TYPES[typeIndexAt(bytes, start, end)];
