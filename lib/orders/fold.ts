import { scanned } from '../core/kernel/batch-builder.js';
import type { ScannedBatch } from '../core/kernel/scanned-batch.js';
import { MESSAGE, TABLES } from '../core/model/columns.js';
import type { OrderEffect } from '../core/model/ledger-columns.js';
import { passesFilter } from '../core/model/message-types.js';
import type { RecordBatch } from '../core/model/records.js';
import { CARRY_LIMITS, Carry, type CarryLimits } from './carry.js';
import { EFFECTS, FILLED, type Verdict } from './effects.js';
import { updateParent } from './family.js';
import { KnownOrders } from './known-orders.js';
import { dayOf, isNote, LedgerRows } from './ledger-rows.js';
import { Message } from './message.js';
import { Order } from './order.js';
import { writeOrderRow } from './order-rows.js';
import type { Outcome } from './outcome.js';
import { RowBuffer } from './row-buffer.js';
import { decodeSnapshot, encodeSnapshot, type FoldContents } from './snapshot.js';
import { readTerms } from './terms.js';
import { applyTrade } from './trades.js';

/** Rises whenever the same messages would give other rows. */
export const FOLD_RULES = 2;

/** They shape the rows as the rules do, so only tests give others. */
export interface FoldLimits extends CarryLimits {
  /** How many closed orders are remembered at least. */
  readonly horizon: number;
}

const LIMITS: FoldLimits = { horizon: 25_000, ...CARRY_LIMITS };

export interface FoldRows {
  /** One row for each close, numbered by its `CloseSequence`. */
  readonly orders: ScannedBatch | undefined;
  /** One row for each message, if the ledger was asked for. */
  readonly ledger: ScannedBatch | undefined;
}

const NO_BYTES = Buffer.alloc(0);
const NO_ORDERS: readonly Order[] = [];

/**
 * The orders of one term: a pure fold over its messages, and the only place that knows the rules about them. Its rows
 * and its state depend neither on where batches end, nor on snapshots, nor on whether the ledger is asked for.
 */
export class Fold {
  /** The oldest rules that had a hand in this state. */
  readonly rules: number;
  private readonly orders: KnownOrders;
  private readonly carry: Carry;
  private openCount: number;
  private orphanCount: number;
  private readonly message = new Message();
  private readonly orderRows = new RowBuffer(TABLES.orders);
  private readonly ledgerRows = new LedgerRows();

  constructor(limits: Partial<FoldLimits> = {}, stored?: FoldContents) {
    const { horizon, ...carryLimits } = { ...LIMITS, ...limits };
    this.rules = stored?.rules ?? FOLD_RULES;
    this.orders = new KnownOrders(horizon, stored);
    this.carry = new Carry(carryLimits, stored?.carry);
    this.openCount = stored?.size ?? 0;
    this.orphanCount = stored?.orphanEvents ?? 0;
  }

  /** Throws a `WarehouseError` if the snapshot is damaged. The fold goes on reading `bytes`: do not change them. */
  static fromSnapshot(bytes: Buffer, limits?: Partial<FoldLimits>): Fold {
    return new Fold(limits, decodeSnapshot(bytes));
  }

  /** How many orders are open. */
  get size(): number {
    return this.openCount;
  }

  /** How many events named an order that was not open, and did not reopen it. */
  get orphanEvents(): number {
    return this.orphanCount;
  }

  /** Throws, before it has changed anything, at a line that is not canonical. */
  apply(records: RecordBatch, wanted: { readonly ledger: boolean }): FoldRows {
    const { message, orderRows, ledgerRows } = this;
    const batch = scanned(records, TABLES.messages);
    const { sequences } = batch;
    for (let index = 0; index < sequences.length; index++) {
      if (!message.read(batch, index)) continue;
      const sequence = sequences[index]!;
      const outcome = this.open() ?? this.follow();
      const { order, effect } = outcome;
      if (effect === 'CLOSE' || effect === 'CLOSE_AGAIN') writeOrderRow(orderRows, order, message.row);

      const day = dayOf(message.time);
      const isNoted = isNote(outcome, day);
      const task = this.carry.next(sequence, day, isNoted, this.openCount);
      if (wanted.ledger) {
        const mark = task && 'mark' in task ? task.mark : undefined;
        const carried = task && 'slice' in task ? this.orders.open.slice(task.slice, task.sliceCount) : NO_ORDERS;
        ledgerRows.writeRow(message, outcome, { isNote: isNoted || mark !== undefined, mark, carried });
      }
      // An order that keeps reopening must not be turned into text and back each time.
      this.orders.limitMemory(effect === 'CLOSE' ? order : undefined);
    }
    return { orders: orderRows.take(), ledger: ledgerRows.take() };
  }

  /** The open orders as lines of `orders`, the oldest first. `Term` and all that a close supplies are absent. */
  openRows(): Buffer {
    for (const order of this.orders.open.slice(0, 1)) writeOrderRow(this.orderRows, order);
    return this.orderRows.take()?.lines ?? NO_BYTES;
  }

  snapshot(): Buffer {
    const { rules, size, orphanEvents, orders, carry } = this;
    const [open, closed] = [orders.open.pack(), orders.closed.pack()];
    return encodeSnapshot({ rules, size, orphanEvents, open, closed, carry: carry.state });
  }

  /** Opens an order, if the message is a request with an id that no open order has. */
  private open(): Outcome | undefined {
    const { message, orders } = this;
    const key = message.type === 'OrderNewRequest' && message.key(MESSAGE.OrderId);
    if (!key) return undefined;
    const order = new Order(key, readTerms(message), message.spelling(MESSAGE.DestinationId));
    if (!orders.add(order)) return undefined;
    this.openCount++;
    order.externalId = message.spelling(MESSAGE.ExternalOrderId);
    order.lastTime = message.time;
    const parent = updateParent(order, message, true, orders);
    const restated = parent?.isLinked ? [order, parent] : [order];
    return { order, effect: 'OPEN', trade: undefined, isAck: false, restated };
  }

  /** Applies any other message to its order, which may be open, closed or unlinked. */
  private follow(): Outcome {
    const { message, orders } = this;
    const { type } = message;
    const order = orders.orderOf(message);
    const { terms, destination, isOpen: wasOpen } = order;
    const canAcknowledge = type === 'OrderNewEvent' || type === 'OrderTradeReportEvent';
    const isAck = canAcknowledge && wasOpen && !order.isAcknowledged && order.closeTime === '';
    order.isAcknowledged ||= isAck;
    order.lastTime = message.time;

    const trade = passesFilter(type, 'TRADES') ? applyTrade(order, message) : undefined;
    const verdict = trade && (trade.isLeg || !trade.change) ? undefined : EFFECTS[type](order, message, orders);
    const hasNewVenue = order.destination !== destination;
    // A request that was refused for its id says nothing of the order that has the id.
    const parent = type === 'OrderNewRequest' ? undefined : updateParent(order, message, hasNewVenue, orders);
    const effect = verdict && this.obey(verdict, order);
    if (!wasOpen && !effect) {
      orders.closed.renew(order);
      if (!message.isRequest) this.orphanCount++;
    }

    const hasNewTerms = hasNewVenue || order.terms !== terms || effect === 'REOPEN';
    const isRestated = order.isLinked && ((hasNewTerms && order.isOpen) || (!!order.children && !message.isShallow));
    const restated = isRestated ? [order] : NO_ORDERS;
    return { order, effect, trade, isAck, restated: parent?.isLinked ? [...restated, parent] : restated };
  }

  private obey({ reopens, closes }: Verdict, order: Order): OrderEffect | undefined {
    let effect: OrderEffect | undefined;
    if (reopens && order.finalStatus === FILLED) {
      order.finalStatus = '';
      this.orders.reopen(order);
      this.openCount++;
      effect = 'REOPEN';
    }
    if (closes && order.isOpen) {
      effect = order.closeTime ? 'CLOSE_AGAIN' : 'CLOSE';
      order.finalStatus = closes;
      order.closeTime = this.message.time;
      this.orders.close(order);
      this.openCount--;
    }
    return effect;
  }
}
