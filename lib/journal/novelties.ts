import type { RowCursor } from '../core/kernel/scanned-batch.js';
import { MESSAGE, MESSAGE_COLUMNS, type MessageField } from '../core/model/columns.js';
import type { Log } from '../core/runtime/log.js';
import type { Key } from './keys.js';

/** The values in Appendix B of Ember's manual, spelled as there. */
const ENUMS: Partial<Record<MessageField, string>> = {
  OrderStatus: `PENDING_NEW NEW REJECTED PENDING_CANCEL CANCELED PENDING_REPLACE REPLACED PARTIALLY_FILLED
    COMPLETELY_FILLED EXPIRED SUSPENDED`,
  InstrumentType: 'EQUITY ETF BOND INDEX FX OPTION FUTURE SYNTHETIC CUSTOM',
  Side: 'BUY SELL SELL_SHORT SELL_SHORT_EXEMPT',
  TimeInForce: `DAY GOOD_TILL_CANCEL AT_THE_OPENING IMMEDIATE_OR_CANCEL FILL_OR_KILL GOOD_TILL_CROSSING GOOD_TILL_DATE
    AT_THE_CLOSE`,
  OrderType: `CUSTOM MARKET LIMIT STOP STOP_LIMIT PEG_TO_MARKET PEG_TO_MIDPOINT PEG_TO_PRIMARY MARKET_ON_CLOSE
    LIMIT_ON_CLOSE LIMIT_OR_BETTER PREVIOUSLY_QUOTED`,
  MultiLegReportingType: 'SINGLE_SECURITY INDIVIDUAL_LEG_SECURITY MULTI_LEG_SECURITY',
  AggressorSide: 'ORDER_INITIATOR_IS_PASSIVE ORDER_INITIATOR_IS_AGGRESSOR',
  CancelType: 'GENERAL DONE_FOR_DAY EXPIRED',
  ExecRestatementReason: `GT_RENEWAL_RESTATEMENT VERBAL_CHANGE REPRICING_OF_ORDER BROKER_OPTION
    PARTIAL_DECLINE_OF_ORDER_QTY CANCEL_ON_TRADING_HALT CANCEL_ON_SYSTEM_FAILURE MARKET_OR_EXCHANGE_OPTION
    CANCELED_NOT_EST WAREHOUSE_RECAP OTHER`,
};

const KNOWN = new Map(
  Object.entries(ENUMS).map(([name, values]) => [MESSAGE[name as MessageField], new Set(values.split(/\s+/))]),
);
const ENUM_COLUMNS = Uint8Array.from(KNOWN.keys());

const MAX_WARNINGS = 50;
const MAX_CONTROL_TYPES = 200;
const SLOT_BITS = 12;

/** A name from the input, unless it looks more like data than like a name. */
export function nameForLog(name: string): string {
  return /^[A-Za-z_$@][\w$.]{0,63}$/.test(name) ? name : '(not shown)';
}

/** Warns once of each field, enum value and order message type that Ember's manual does not list. */
export class Novelties {
  private readonly warned = new Set<string>();
  private readonly controlTypes = new Set<string>();
  private readonly seenKeys = new WeakSet<Key>();
  /** Hashes of the enum values met so far, so that checking one builds no string. */
  private readonly seenHashes = new Int32Array(1 << SLOT_BITS);

  constructor(private readonly log: Log) {}

  field(key: Key, file: string, line: number): void {
    if (this.seenKeys.has(key)) return;
    this.seenKeys.add(key);
    const { name } = key;
    this.warn(`unknown field ${nameForLog(name)}. It is kept in JSON, but no table has a column for it.`, file, line);
  }

  /** Gives the name under which to count a control message. The number of such names is bounded. */
  controlType(name: string, file: string, line: number): string {
    const type = nameForLog(name);
    if (this.controlTypes.has(type)) return type;
    if (this.controlTypes.size === MAX_CONTROL_TYPES) return '(other)';
    this.controlTypes.add(type);
    if (type.startsWith('Order')) {
      this.warn(`unknown type ${type}. Such messages are skipped and counted as control messages.`, file, line);
    }
    return type;
  }

  enums(row: RowCursor, file: string, line: number): void {
    const { text } = row;
    for (let index = 0; index < ENUM_COLUMNS.length; index++) {
      const column = ENUM_COLUMNS[index]!;
      if (row.isAbsent(column)) continue;
      let hash = column;
      for (let at = row.start(column), end = row.end(column); at < end; at++)
        hash = Math.imul(hash ^ text[at]!, 0x9e3779b1);
      const slot = hash >>> (32 - SLOT_BITS);
      if (this.seenHashes[slot] === hash) continue;
      this.seenHashes[slot] = hash;
      const value = row.string(column);
      if (KNOWN.get(column)!.has(value)) continue;
      this.warn(
        `unknown ${MESSAGE_COLUMNS[column]!.name} value ${nameForLog(value)}. It is kept as it is.`,
        file,
        line,
      );
    }
  }

  private warn(message: string, file: string, line: number): void {
    if (this.warned.size > MAX_WARNINGS || this.warned.has(message)) return;
    this.warned.add(message);
    const isOneTooMany = this.warned.size > MAX_WARNINGS;
    this.log.warn(isOneTooMany ? 'Further unknown names and values are not reported.' : `${file}:${line}: ${message}`);
  }
}
