import { MessageCursor } from '../../archive/reading/message-cursor.js';
import type { Period } from '../../archive/reading/period.js';
import type { ReadingOptions } from '../../archive/reading/stored-rows.js';
import type { TableView } from '../../archive/reading/table-view.js';
import { LineScanner } from '../../core/kernel/line-scanner.js';
import { MESSAGE, ORDER } from '../../core/model/columns.js';
import { filterRows } from '../../core/model/pick-rows.js';
import type { RecordBatch } from '../../core/model/records.js';
import { lineStart } from '../../core/model/records.js';
import type { RowFilter } from './row-filter.js';

export type Subject = 'trades' | 'messages' | 'orders';

export interface ExportRequest extends ReadingOptions {
  readonly period: Period;
  readonly filter: RowFilter;
}

function rowTest(view: TableView, subject: Subject, filter: RowFilter): (batch: RecordBatch, index: number) => boolean {
  if (filter.isEmpty && subject !== 'trades') return () => true;
  if (subject === 'orders') {
    const scanner = new LineScanner(view.schema);
    return (batch, index) => {
      if (index === 0) scanner.load(batch.lines);
      scanner.expect(lineStart(batch, index), ORDER.Symbol);
      return filter.accepts((field) => scanner.text(ORDER[field]));
    };
  }
  const message = new MessageCursor();
  return (batch, index) => {
    message.moveTo(batch, index);
    if (subject === 'trades' && message.type !== 'OrderTradeReportEvent') return false;
    return filter.accepts((field) => (field === 'SourceId' ? message.owner : message.text(MESSAGE[field])));
  };
}

/** The chosen rows as they are stored, in the journal's order. */
export async function* storedLines(
  view: TableView,
  subject: Subject,
  request: ExportRequest,
): AsyncIterable<RecordBatch> {
  const isWanted = rowTest(view, subject, request.filter);
  for (const term of view.terms) {
    for await (const batch of view.rows({ term, ...request.period }, request)) {
      const wanted = filterRows(batch, (index) => isWanted(batch, index));
      if (wanted) yield wanted;
    }
  }
}
