/** Writes the ledger's `Trade`. */

import { MESSAGE } from '../core/model/columns.js';
import { formatDecimal, multiply, parseDecimal } from '../core/model/decimal.js';
import { PLAIN_PLACES, TRADE_FIELDS } from '../core/model/ledger-columns.js';
import type { Fill, FillChange } from './fills.js';
import type { Message, Spelling } from './message.js';
import type { Order } from './order.js';
import { type PackedList, placesIn } from './packed-list.js';
import { TERM, termEdges } from './terms.js';
import { legOf, reportedFill } from './trades.js';

const TRADE = placesIn(TRADE_FIELDS);

const NOT_PLAIN = new RegExp(`[eE]|\\.\\d{${PLAIN_PLACES + 1}}`);

/** A value can have far more digits than its two factors. */
export const MAX_VALUE_BYTES = 4096;

function valueIfNeeded([quantity, price]: Fill): Spelling {
  const isNeeded = quantity && price && (NOT_PLAIN.test(quantity) || NOT_PLAIN.test(price));
  return isNeeded ? formatDecimal(multiply(parseDecimal(quantity), parseDecimal(price))) : '';
}

export function packFill(list: PackedList, report: Message, order: Order, isLeg: boolean): void {
  const { row } = report;
  const { terms } = order;
  const edges = termEdges(terms);
  const copy = (place: number, field: number): boolean => list.copy(place, row, field);
  const inherit = (place: number, term: number): void => list.put(place, terms, edges[term]!, edges[term + 1]! - 1);

  copy(TRADE.OrderId, MESSAGE.OrderId);
  if (!copy(TRADE.ExternalOrderId, MESSAGE.ExternalOrderId)) list.put(TRADE.ExternalOrderId, order.externalId);
  copy(TRADE.EventId, MESSAGE.EventId);
  copy(TRADE.TradePrice, MESSAGE.TradePrice);
  copy(TRADE.TradeQuantity, MESSAGE.TradeQuantity);
  copy(TRADE.Commission, MESSAGE.Commission);
  copy(TRADE.SourceId, MESSAGE.DestinationId);
  if (!copy(TRADE.Account, MESSAGE.Account)) list.put(TRADE.Account, order.account);
  if (!copy(TRADE.TraderId, MESSAGE.TraderId)) inherit(TRADE.TraderId, TERM.TraderId);
  copy(TRADE.DestinationId, MESSAGE.SourceId);
  copy(TRADE.ExchangeId, MESSAGE.ExchangeId);
  if (!copy(TRADE.Symbol, MESSAGE.Symbol)) inherit(TRADE.Symbol, TERM.Symbol);
  // A leg has a currency and a side of its own.
  if (!copy(TRADE.Currency, MESSAGE.Currency) && !isLeg) inherit(TRADE.Currency, TERM.Currency);
  copy(TRADE.CommissionCurrency, MESSAGE.CommissionCurrency);
  const side = report.enumValue(MESSAGE.Side);
  if (side || isLeg) list.put(TRADE.Side, side);
  else inherit(TRADE.Side, TERM.Side);
  list.put(TRADE.AggressorSide, report.enumValue(MESSAGE.AggressorSide));
  list.put(TRADE.TradeValue, valueIfNeeded(reportedFill(report)));
  if (order.children) list.put(TRADE.IsParentFill, 'true');
  if (!copy(TRADE.ParentSourceId, MESSAGE.ParentSourceId)) inherit(TRADE.ParentSourceId, TERM.ParentSourceId);
  if (!copy(TRADE.ParentOrderId, MESSAGE.ParentOrderId)) inherit(TRADE.ParentOrderId, TERM.ParentOrderId);
  if (report.key(MESSAGE.OrderId) !== order.key) list.put(TRADE.FirstOrderId, order.firstId);
  if (isLeg) list.put(TRADE.Leg, legOf(report));
  copy(TRADE.TradeDate, MESSAGE.TradeDate);
}

export function packAmendment(
  list: PackedList,
  event: Message,
  order: Order,
  change: FillChange,
  isLeg: boolean,
): void {
  const { name, amendment, fill } = change;
  list.put(TRADE.EventId, name, 0, name.length - (isLeg ? legOf(event).length : 0));
  if (amendment) {
    const [quantity, price, commission = ''] = amendment;
    list.put(TRADE.TradePrice, price);
    list.put(TRADE.TradeQuantity, quantity);
    list.put(TRADE.Commission, commission);
  }
  list.put(TRADE.SourceId, event.owner);
  if (fill) list.put(TRADE.TradeValue, valueIfNeeded(fill));
  list.put(TRADE.FirstOrderId, order.firstId);
  if (isLeg) list.put(TRADE.Leg, legOf(event));
  list.put(TRADE.UnlinkedSince, order.unlinkedSince);
}
