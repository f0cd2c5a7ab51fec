import { LEDGER, MESSAGE, TABLES } from '../core/model/columns.js';
import { NOTES_DAY, type TradeEffect } from '../core/model/ledger-columns.js';
import { HOUR_MS } from '../core/model/time.js';
import type { Span } from './carry.js';
import type { FillChange } from './fills.js';
import type { Message, Spelling } from './message.js';
import type { Order } from './order.js';
import type { Outcome } from './outcome.js';
import { PackedList } from './packed-list.js';
import { packState } from './packed-states.js';
import { MAX_VALUE_BYTES, packAmendment, packFill } from './packed-trades.js';
import { RowBuffer } from './row-buffer.js';
import { TERM, termAt } from './terms.js';
import { filledQuantity } from './totals.js';
import type { Trade } from './trades.js';

const NOTES_TIME = `"${NOTES_DAY} 00:00:00.000"`;
const NOTES_HOUR = Date.parse(NOTES_DAY) / HOUR_MS;

export const dayOf = (time: Spelling): string => time.slice(1, 11);

/** Whether questions about other days need the row. A mark is a note too. */
export function isNote({ order, effect, trade, isAck, restated }: Outcome, day: string): boolean {
  if (effect === 'REOPEN' || effect === 'CLOSE_AGAIN' || trade?.change?.amendment !== undefined) return true;
  if (isAck && dayOf(termAt(order.terms, TERM.OpenTime)) !== day) return true;
  return day === NOTES_DAY || restated.some((each) => !each.isOpen && !(each === order && effect === 'CLOSE'));
}

export interface Filing {
  readonly isNote: boolean;
  readonly mark: Span | undefined;
  readonly carried: readonly Order[];
}

function effectOf({ name, amendment }: FillChange): TradeEffect | undefined {
  if (amendment === undefined) return 'FILL';
  if (name === '') return undefined;
  return amendment ? 'CORRECTION' : 'BUST';
}

/** Collects the rows of `ledger`. */
export class LedgerRows extends RowBuffer {
  private readonly list = new PackedList(this);

  constructor() {
    super(TABLES.ledger);
  }

  writeRow(message: Message, outcome: Outcome, filing: Filing): void {
    const { row } = message;
    const { order, effect, trade, isAck } = outcome;
    // A value stands at most twice in a row, and packing can double it. Later steps reserve more, and keep this much.
    const valueBytes = 4 * (message.row.rowBytes + order.maxValueBytes);
    this.reserveValues(valueBytes + (trade?.change ? 2 * trade.change.name.length + MAX_VALUE_BYTES : 0));
    this.copy(LEDGER.Term, row, MESSAGE.Term);
    this.copy(LEDGER.Type, row, MESSAGE.Type);
    this.copy(LEDGER.Sequence, row, MESSAGE.Sequence);
    if (filing.isNote) this.put(LEDGER.FilingTime, NOTES_TIME);
    else this.copy(LEDGER.FilingTime, row, MESSAGE.Timestamp);
    if (order.isLinked) this.quote(LEDGER.OrderKey, termAt(order.terms, TERM.OpenSequence));
    else if (order.firstId) this.put(LEDGER.OrderKey, `"id ${order.firstId.slice(1)}`);
    if (effect) this.quote(LEDGER.OrderEffect, effect);
    this.put(LEDGER.FinalStatus, order.finalStatus);
    if (order.isLinked) this.put(LEDGER.CumulativeQuantity, filledQuantity(order));
    if (isAck) {
      this.put(LEDGER.IsAck, 'true');
      this.copy(LEDGER.AckSource, row, MESSAGE.SourceId);
    }
    if (trade) this.putTrade(message, order, trade);
    this.putStates(outcome, filing.carried, valueBytes);
    if (trade?.change && effectOf(trade.change) === 'FILL') this.copy(LEDGER.Attributes, row, MESSAGE.Attributes);
    if (filing.isNote) this.putNote(message, outcome, filing.mark);
    this.endRow(filing.isNote ? NOTES_HOUR : row.hour, row.typeIndex);
  }

  private putTrade(message: Message, order: Order, { isLeg, change }: Trade): void {
    const { list } = this;
    const effect = change && effectOf(change);
    if (effect) this.quote(LEDGER.TradeEffect, effect);
    this.put(LEDGER.IsLeg, isLeg ? 'true' : 'false');
    if (!effect) return;
    this.begin(LEDGER.Trade);
    this.write('"');
    list.open();
    if (effect === 'FILL') packFill(list, message, order, isLeg);
    else packAmendment(list, message, order, change, isLeg);
    list.close();
    this.write('"');
  }

  private putStates({ order, effect, restated }: Outcome, carried: readonly Order[], laterBytes: number): void {
    if (restated.length + carried.length === 0) return;
    const { list } = this;
    const isRestated = ({ home }: Order): boolean => restated.some((each) => each.home === home);
    const orders = carried.length > 0 ? [...restated, ...carried.filter((each) => !isRestated(each))] : restated;
    this.begin(LEDGER.States);
    for (const each of orders) {
      this.reserveValues(2 * each.maxValueBytes + laterBytes);
      this.write(each === orders[0] ? '"[' : ',');
      list.open();
      packState(list, each, each === order && effect === 'OPEN');
      list.close();
    }
    this.write(']"');
  }

  private putNote(message: Message, { order, isAck }: Outcome, mark: Span | undefined): void {
    this.put(LEDGER.NoteTime, message.time);
    if (isAck) this.put(LEDGER.RequestTime, termAt(order.terms, TERM.OpenTime));
    if (!mark) return;
    const days = mark.days.join(',');
    this.reserveValues(days.length + message.row.rowBytes);
    this.quote(LEDGER.MarkSequence, `${mark.since}`);
    this.quote(LEDGER.MarkDays, days);
  }
}
