/**
 * The rules of docs/tables.md once more, as plainly as possible: parsed objects, fractions, and totals recomputed from
 * the list of fills. It shares no code with lib/, so that the two can check each other.
 */
import { LosslessNumber, parse, stringify } from 'lossless-json';

const FINAL = ['COMPLETELY_FILLED', 'CANCELED', 'REJECTED', 'EXPIRED'];
const words = (text) => text.trim().split(/\s+/);
const TRADING_TERMS = words(
  'TimeInForce ExpireTime OrderType LimitPrice StopPrice Quantity DisplayQuantity MinQuantity',
);
const REQUEST_TERMS = words('Account ClearingAccount TraderId ExchangeId Currency Side UserData Attributes');
const ROW = words(`
  Term OpenSequence CloseSequence SourceId DestinationId OrderId ParentSourceId ParentOrderId ExternalOrderId Account
  ClearingAccount TraderId Symbol InstrumentType ExchangeId Currency Side TimeInForce ExpireTime OrderStatus OpenTime
  CloseTime OrderType LimitPrice StopPrice Quantity DisplayQuantity MinQuantity CumulativeQuantity AveragePrice Reason
  VendorRejectCode DeltixRejectCode UserData Attributes`);

// Fractions are [numerator, denominator] in lowest terms, with a positive denominator.
const abs = (n) => (n < 0n ? -n : n);
const gcd = (a, b) => (b === 0n ? a : gcd(b, a % b));
function fraction(n, d) {
  const divisor = gcd(abs(n), abs(d)) * (d < 0n ? -1n : 1n);
  return [n / divisor, d / divisor];
}
const NOTHING = [0n, 1n];
const plus = ([a, b], [c, d]) => fraction(a * d + c * b, b * d);
const minus = (x, [c, d]) => plus(x, [-c, d]);
const times = ([a, b], [c, d]) => fraction(a * c, b * d);
const over = (x, [c, d]) => times(x, [d, c]);
const same = (x, y) => minus(x, y)[0] === 0n;

function exact(number) {
  const [, whole, part = '', exponent = '0'] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(number.value);
  const shift = BigInt(Number(exponent) - part.length);
  return shift < 0n ? fraction(BigInt(whole + part), 10n ** -shift) : [BigInt(whole + part) * 10n ** shift, 1n];
}

function spell([n, d]) {
  let rest = d;
  for (const prime of [2n, 5n]) while (rest % prime === 0n) rest /= prime;
  if (rest !== 1n) {
    let unit = [1n, 1n];
    const inUnits = () => over([abs(n), d], unit);
    while (inUnits()[0] < inUnits()[1] * 10n ** 15n) unit = over(unit, [10n, 1n]);
    while (inUnits()[0] >= inUnits()[1] * 10n ** 16n) unit = times(unit, [10n, 1n]);
    const [a, b] = plus(inUnits(), [1n, 2n]);
    return spell(times([(n < 0n ? -1n : 1n) * (a / b), 1n], unit));
  }
  let digits = '';
  for (let left = abs(n) % d; left !== 0n; left = (left * 10n) % d) digits += (left * 10n) / d;
  return new LosslessNumber(`${n < 0n ? '-' : ''}${abs(n) / d}.${digits || '0'}`);
}

function sums(order) {
  const standing = order.fills.filter((fill) => !fill.isBusted && fill.quantity);
  const priced = standing.filter((fill) => fill.price);
  return {
    quantity: standing.map((fill) => exact(fill.quantity)).reduce(plus, NOTHING),
    priced: priced.map((fill) => exact(fill.quantity)).reduce(plus, order.unseen.priced),
    value: priced.map((fill) => times(exact(fill.quantity), exact(fill.price))).reduce(plus, order.unseen.value),
  };
}

function amend(order, message, names) {
  const { terms } = order;
  const changes = (name) => message[name] !== null && terms[name] !== null && message[name] !== terms[name];
  if (changes('OrderType')) Object.assign(terms, { LimitPrice: null, StopPrice: null });
  if (changes('TimeInForce')) terms.ExpireTime = null;
  for (const name of names) terms[name] = message[name] ?? terms[name];
}

function applyTrade(order, message) {
  const before = sums(order);
  const cumulative = exact(order.cumulative);
  if (order.average && !same(cumulative, before.priced)) {
    order.unseen = {
      priced: plus(order.unseen.priced, minus(cumulative, before.priced)),
      value: plus(order.unseen.value, minus(times(cumulative, exact(order.average)), before.value)),
    };
  }
  let fill = { quantity: null, price: null, isBusted: false };
  if (message.Type === 'OrderTradeReportEvent') order.fills.push(fill);
  else fill = order.events.get(message.ReferenceEventId);
  if (message.EventId !== null) order.events.set(message.EventId, fill);
  if (!fill || fill.isBusted) return;
  fill.isBusted = message.Type === 'OrderTradeCancelEvent';
  fill.quantity = message.TradeQuantity ?? fill.quantity;
  fill.price = message.TradePrice ?? fill.price;
  order.cumulative = spell(plus(cumulative, minus(sums(order).quantity, before.quantity)));
  order.average = null;
}

function takeTotals(order, { CumulativeQuantity, AveragePrice }) {
  if (CumulativeQuantity && !same(exact(CumulativeQuantity), exact(order.cumulative))) order.average = null;
  order.cumulative = CumulativeQuantity ?? order.cumulative;
  order.average = AveragePrice ?? order.average;
}

function isIgnored(order, { Type, OrderStatus, EventId, ReferenceEventId, MultiLegReportingType, Symbol: symbol }) {
  if (Type === 'OrderRejectEvent') return OrderStatus !== null && !FINAL.includes(OrderStatus);
  if (!Type.startsWith('OrderTrade')) return false;
  if (MultiLegReportingType === 'INDIVIDUAL_LEG_SECURITY') return true;
  if (order.terms.InstrumentType === 'SYNTHETIC' && symbol !== null && symbol !== order.terms.Symbol) return true;
  return order.events.has(EventId) && (Type === 'OrderTradeReportEvent' || EventId !== ReferenceEventId);
}

function closingStatus({ terms, cumulative }, { Type, OrderStatus, CancelType }) {
  const final = FINAL.includes(OrderStatus) ? OrderStatus : null;
  const filled = terms.Quantity && minus(exact(cumulative), exact(terms.Quantity))[0] >= 0n ? FINAL[0] : null;
  return {
    OrderReplaceEvent: filled,
    OrderRestateEvent: final ?? filled,
    OrderRejectEvent: 'REJECTED',
    OrderCancelEvent: OrderStatus === 'EXPIRED' || CancelType === 'EXPIRED' ? 'EXPIRED' : 'CANCELED',
    OrderTradeReportEvent: final === FINAL[0] ? final : filled,
    OrderStatusEvent: final,
    OrderDiscardRequest: 'CANCELED',
  }[Type];
}

function rowOf(order, status, closing) {
  const { priced, value } = sums(order);
  const isUnfilled = same(exact(order.cumulative), NOTHING);
  const row = {
    ...order.terms,
    OpenSequence: order.terms.Sequence,
    OpenTime: order.terms.Timestamp,
    CloseSequence: closing.Sequence,
    CloseTime: closing.Timestamp,
    OrderStatus: status,
    CumulativeQuantity: isUnfilled ? spell(NOTHING) : order.cumulative,
    AveragePrice: isUnfilled ? spell(NOTHING) : (order.average ?? (priced[0] ? spell(over(value, priced)) : null)),
    Reason: closing.Reason,
    VendorRejectCode: closing.VendorRejectCode,
    DeltixRejectCode: closing.DeltixRejectCode,
  };
  return stringify(Object.fromEntries(ROW.map((name) => [name, row[name]])));
}

/**
 * Takes message lines of any number of terms, in order. Gives the `orders` lines without their newlines, with strings
 * escaped as `JSON.stringify` escapes them.
 */
export function referenceOrders(lines) {
  const result = { rows: [], open: 0, orphanEvents: 0 };
  const holders = new Map();

  for (const line of lines) {
    const message = parse(line);
    const { Type, OrderId, OriginalOrderId, CorrelationOrderId } = message;
    const isRequest = Type.endsWith('Request');
    const keyOf = (id) =>
      JSON.stringify([message.Term.value, isRequest ? message.SourceId : message.DestinationId, id]);
    const holderOf = (id) => holders.get(keyOf(id));
    const isTaken = (id) => holderOf(id)?.accepted.has(id) || holderOf(id)?.pending.has(id);

    if (Type === 'OrderNewRequest') {
      if (OrderId === null || isTaken(OrderId)) continue;
      holders.set(keyOf(OrderId), {
        terms: message,
        ids: [OrderId],
        accepted: new Set([OrderId]),
        pending: new Map(),
        fills: [],
        events: new Map(),
        unseen: { priced: NOTHING, value: NOTHING },
        cumulative: spell(NOTHING),
        average: null,
      });
      result.open++;
      continue;
    }

    const ids = Type.includes('Replace') ? [OriginalOrderId, OrderId] : [OrderId, OriginalOrderId];
    const order = [...ids, CorrelationOrderId].map(holderOf).find(Boolean);
    if (!order && !isRequest) result.orphanEvents++;
    if (!order || isIgnored(order, message)) continue;

    const claimId = () => {
      if (!isTaken(OrderId)) holders.set(keyOf(OrderId), order);
      order.ids.push(OrderId);
    };
    const acceptId = () => {
      claimId();
      if (holderOf(OrderId) === order) order.accepted.add(OrderId);
      const request = order.pending.get(OrderId);
      if (request) amend(order, request, ['OrderId', ...TRADING_TERMS, ...REQUEST_TERMS]);
      order.pending.delete(OrderId);
    };

    order.terms.ExternalOrderId = message.ExternalOrderId ?? order.terms.ExternalOrderId;
    order.terms.DestinationId ??= isRequest ? message.DestinationId : message.SourceId;
    if (Type === 'OrderReplaceRequest' && OrderId !== null) {
      claimId();
      order.pending.set(OrderId, message);
    }
    if (Type === 'OrderReplaceRejectEvent') order.pending.delete(OrderId);
    if (Type === 'OrderReplaceEvent') {
      if (OrderId !== null) acceptId();
      amend(order, message, ['OrderId', ...TRADING_TERMS]);
    }
    if (Type === 'OrderRestateEvent') amend(order, message, TRADING_TERMS);
    const isUnderProposedId = holderOf(OrderId) === order && order.pending.has(OrderId) && !order.accepted.has(OrderId);
    if (Type === 'OrderTradeReportEvent' && isUnderProposedId) acceptId();
    if (Type.startsWith('OrderTrade')) applyTrade(order, message);
    if (/^Order(Trade.*|Replace|Restate|Reject|Cancel|Status)Event$/.test(Type)) takeTotals(order, message);

    const status = closingStatus(order, message);
    if (!status) continue;
    result.rows.push(rowOf(order, status, message));
    result.open--;
    for (const id of order.ids) if (holderOf(id) === order) holders.delete(keyOf(id));
  }
  return result;
}
