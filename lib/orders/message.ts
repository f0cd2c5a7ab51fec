import { RowCursor, type ScannedBatch } from '../core/kernel/scanned-batch.js';
import { MESSAGE } from '../core/model/columns.js';
import { isRequest, MESSAGE_TYPES, type MessageType } from '../core/model/message-types.js';

/**
 * A value's JSON with one character a byte (Latin-1), or '' for null. Such strings are compact, cost no decoding and
 * hold no control characters, which leaves those free to separate them.
 */
export type Spelling = string;

const TAB = 0x09;
const LOWER_CASE_A = 0x61;
const BACKSLASH = 0x5c;

/** Ember's own spelling of an enum value has no lower-case letter and no escape. */
const UNUSUAL_ENUM = /[a-z\\]/;

/** These types can only name an order and supply its external id and destination. */
const SHALLOW_TYPES: ReadonlySet<MessageType> = new Set([
  'OrderCancelRequest',
  'OrderStatusRequest',
  'OrderPendingNewEvent',
  'OrderNewEvent',
  'OrderPendingCancelEvent',
  'OrderCancelRejectEvent',
  'OrderPendingReplaceEvent',
  'OrderReplaceRejectEvent',
]);

/** The one spelling of a string's text, whatever escapes it came with. */
export function plainSpelling(spelling: Spelling): Spelling {
  if (!spelling.includes('\\')) return spelling;
  const text = JSON.parse(Buffer.from(spelling, 'latin1').toString());
  return Buffer.from(JSON.stringify(text)).toString('latin1');
}

/** An enum value as Ember spells it, from any letter case. An empty value is none. */
export function enumSpelling(spelling: Spelling): Spelling {
  const upper = UNUSUAL_ENUM.test(spelling)
    ? plainSpelling(spelling).replace(/\\.|[a-z]/g, (part) => (part.length === 1 ? part.toUpperCase() : part))
    : spelling;
  return upper === '"CANCELLED"' ? '"CANCELED"' : upper === '""' ? '' : upper;
}

/** The key of an id: the JSON of the owner, then that of the id. */
export const keyOf = (owner: Spelling, id: Spelling): string =>
  (plainSpelling(owner) || 'null') + (plainSpelling(id) || 'null');

const IS_SHALLOW = MESSAGE_TYPES.map((type) => SHALLOW_TYPES.has(type));
const IS_REQUEST = MESSAGE_TYPES.map(isRequest);

/** A cursor over messages. Every string that it gives is a copy, and keeps no batch alive. */
export class Message {
  readonly row = new RowCursor();
  type: MessageType = 'OrderNewRequest';
  isRequest = false;
  isShallow = false;
  time: Spelling = '';
  private scratch = Buffer.allocUnsafeSlow(4096);

  /** Gives false if the message is of no known type. */
  read(batch: ScannedBatch, index: number): boolean {
    const { typeIndex, rowBytes } = this.row.moveTo(batch, index);
    if (typeIndex < 0) return false;
    this.type = MESSAGE_TYPES[typeIndex]!;
    this.isShallow = IS_SHALLOW[typeIndex]!;
    this.isRequest = IS_REQUEST[typeIndex]!;
    if (this.scratch.length < rowBytes) this.scratch = Buffer.allocUnsafeSlow(2 * rowBytes);
    this.time = this.spelling(MESSAGE.Timestamp);
    return true;
  }

  get owner(): Spelling {
    return this.spelling(this.isRequest ? MESSAGE.SourceId : MESSAGE.DestinationId);
  }

  spelling(field: number): Spelling {
    const { row } = this;
    return row.isAbsent(field) ? '' : row.text.toString('latin1', row.start(field), row.end(field));
  }

  /** For strings that are compared. */
  plain(field: number): Spelling {
    return plainSpelling(this.spelling(field));
  }

  enumValue(field: number): Spelling {
    return this.row.isAbsent(field) ? '' : enumSpelling(this.spelling(field));
  }

  /** An empty id is no id. */
  eventId(field: number): Spelling {
    const id = this.plain(field);
    return id === '""' ? '' : id;
  }

  /** Whether a field's value may differ from its `enumValue`. It builds no string. */
  mayBeMisspelled(field: number): boolean {
    const { row } = this;
    const { text } = row;
    for (let at = row.start(field), end = row.end(field); at < end; at++) {
      if (text[at]! >= LOWER_CASE_A || text[at] === BACKSLASH) return true;
    }
    return false;
  }

  /** The spellings of several fields, with a tab after each. */
  spellings(fields: readonly number[]): string {
    const { row, scratch } = this;
    const { text } = row;
    let length = 0;
    for (const field of fields) {
      for (let at = row.start(field), end = row.end(field); at < end; at++) scratch[length++] = text[at]!;
      scratch[length++] = TAB;
    }
    return scratch.toString('latin1', 0, length);
  }

  /** The `keyOf` the message's owner and an id field, or '' without an id. */
  key(idField: number): string {
    const { row, scratch } = this;
    if (row.isAbsent(idField)) return '';
    const { text } = row;
    const ownerField = this.isRequest ? MESSAGE.SourceId : MESSAGE.DestinationId;
    if (row.isAbsent(ownerField)) return keyOf('', this.spelling(idField));
    let length = 0;
    for (let part = 0, field = ownerField; part < 2; part++, field = idField) {
      for (let at = row.start(field), end = row.end(field); at < end; at++) {
        const byte = text[at]!;
        if (byte === BACKSLASH) return keyOf(this.owner, this.spelling(idField));
        scratch[length++] = byte;
      }
    }
    return scratch.toString('latin1', 0, length);
  }
}
