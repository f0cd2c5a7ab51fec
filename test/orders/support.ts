import { parse } from 'lossless-json';
import { OrderBook } from '../../lib/orders/order-book.js';
import { batchOf } from '../support/memory-warehouse.js';
import { fromLines, messageLine } from '../support/messages.js';

/** Numbers the messages from 1, and sends requests from DESK to VENUE and events back, unless they say otherwise. */
export const journalOf = (messages) =>
  messages.map((fields, index) =>
    messageLine({
      Sequence: index + 1,
      ...(fields.Type.endsWith('Event') && { SourceId: 'VENUE', DestinationId: 'DESK' }),
      ...fields,
    }),
  );

export function foldLines(lines, book = new OrderBook()) {
  const rows = fromLines(book.fold(batchOf(lines)).lines);
  return { rows, open: book.size, orphanEvents: book.orphanEvents };
}

/** With every number as it is spelled. */
export const parseRow = (line) => parse(line, null, (number) => number);
