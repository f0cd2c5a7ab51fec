import type { RowCursor } from '../core/kernel/scanned-batch.js';
import { MESSAGE, ORDER, ORDER_COLUMNS, type OrderField } from '../core/model/columns.js';
import type { Spelling } from './message.js';
import type { Order } from './order.js';
import type { RowBuffer } from './row-buffer.js';
import { TERM_COLUMNS, termEdges } from './terms.js';
import { averagePrice, filledQuantity } from './totals.js';

const FROM_CLOSING_MESSAGE: Partial<Record<OrderField, number>> = {
  Term: MESSAGE.Term,
  CloseSequence: MESSAGE.Sequence,
  CloseTime: MESSAGE.Timestamp,
  Reason: MESSAGE.Reason,
  VendorRejectCode: MESSAGE.VendorRejectCode,
  DeltixRejectCode: MESSAGE.DeltixRejectCode,
};
const FROM_TERMS = -1;
const FROM_STATE = -2;
const SOURCES = Int8Array.from(
  ORDER_COLUMNS,
  ({ name }) => FROM_CLOSING_MESSAGE[name] ?? (TERM_COLUMNS.includes(name) ? FROM_TERMS : FROM_STATE),
);

const state: Spelling[] = ORDER_COLUMNS.map(() => '');

/** Writes a row of `orders`. An order that is still open has no closing message. */
export function writeOrderRow(rows: RowBuffer, order: Order, closing?: RowCursor): void {
  rows.reserveValues(order.maxValueBytes + (closing?.rowBytes ?? 0));
  state[ORDER.DestinationId] = order.destination;
  state[ORDER.ExternalOrderId] = order.externalId;
  state[ORDER.OrderStatus] = order.finalStatus;
  state[ORDER.CumulativeQuantity] = filledQuantity(order);
  state[ORDER.AveragePrice] = averagePrice(order);
  const { terms } = order;
  const edges = termEdges(terms);
  for (let column = 0, place = 0; column < SOURCES.length; column++) {
    const source = SOURCES[column]!;
    if (source === FROM_TERMS) rows.put(column, terms, edges[place]!, edges[++place]! - 1);
    else if (source === FROM_STATE) rows.put(column, state[column]!);
    else if (closing) rows.copy(column, closing, source);
  }
  rows.endRow(closing?.hour ?? 0);
}
