import { MESSAGE, MESSAGE_COLUMNS } from '../model/columns.js';
import { MESSAGE_TYPES } from '../model/message-types.js';
import { ABSENT, compact, decodeText, isCanonicalValue, respell, UnusableRecord } from './field-values.js';
import { nameForLog } from './novelties.js';

export type Normalised =
  /** `line` is canonical, in Latin-1, with its newline. */
  | { readonly kind: 'message'; readonly line: string; readonly unknownFields: readonly string[] }
  | { readonly kind: 'control'; readonly type: string; readonly term?: number; readonly sequence?: number }
  /** A message that would do, if it had a term. */
  | { readonly kind: 'termless' }
  | { readonly kind: 'orders row' };

interface Key {
  readonly name: string;
  readonly lowerCase: string;
  readonly column: number | undefined;
  /** The column that a key such as `order_id` stands for, unless the record has that column as well. */
  readonly likeColumn: number | undefined;
}

const COLUMNS = new Map(MESSAGE_COLUMNS.map(({ name }, index) => [name.toLowerCase(), index]));
const TYPES = new Map(MESSAGE_TYPES.map((type) => [type.toLowerCase(), `"${type}"`]));
const PREFIXES = MESSAGE_COLUMNS.map(({ name }, index) => `${index === 0 ? '{' : ','}"${name}":`);
const ABSENT_MEMBERS = MESSAGE_COLUMNS.map(({ type }, index) => PREFIXES[index] + ABSENT[type]);

const MAX_CACHED_KEYS = 1000;
const keyCache = new Map<string, Key>();

function keyOf(json: string): Key {
  const cached = keyCache.get(json);
  if (cached) return cached;
  const name = decodeText(json);
  const lowerCase = name.toLowerCase();
  const key = {
    name,
    lowerCase,
    column: COLUMNS.get(lowerCase === '$type' ? 'type' : lowerCase),
    likeColumn: COLUMNS.get(lowerCase.replace(/[\s_-]/g, '')),
  };
  if (keyCache.size === MAX_CACHED_KEYS) keyCache.clear();
  // A copy, because a slice would keep its whole record alive.
  if (json.length < 100) keyCache.set(Buffer.from(json, 'latin1').toString('latin1'), key);
  return key;
}

/** One JSON object's members, sorted into columns and others. A member is named by its index in `spans`. */
class Members {
  readonly others: { key: Key; member: number }[] = [];
  repeated: string | undefined;
  private readonly byColumn = new Array<number | undefined>(MESSAGE_COLUMNS.length);
  private readonly text: string;

  constructor(
    private readonly bytes: Buffer,
    private readonly spans: readonly number[],
  ) {
    this.text = bytes.toString('latin1', spans[0] ?? 0, spans.at(-1) ?? 0);
    const unplaced: typeof this.others = [];
    for (let member = 0; member < spans.length; member += 4) {
      const key = keyOf(this.slice(member));
      if (key.column === undefined) unplaced.push({ key, member });
      else this.place(key, key.column, member);
    }
    for (const { key, member } of unplaced) {
      if (key.likeColumn === undefined || this.has(key.likeColumn)) this.others.push({ key, member });
      else this.byColumn[key.likeColumn] = member;
    }
  }

  has(column: number): boolean {
    return this.byColumn[column] !== undefined;
  }

  slice(span: number): string {
    return this.text.slice(this.spans[span]! - this.spans[0]!, this.spans[span + 1]! - this.spans[0]!);
  }

  /** A column's canonical JSON, or `undefined` if it is left out or null. */
  value(column: number): string | undefined {
    const member = this.byColumn[column];
    if (member === undefined) return undefined;
    const start = this.spans[member + 2]!;
    if (this.bytes[start] === 0x6e) return undefined;
    const { name, type } = MESSAGE_COLUMNS[column]!;
    const json = this.slice(member + 2);
    if (isCanonicalValue(type, this.bytes, start, this.spans[member + 3]!)) return json;
    const respelled = respell(name, type, json);
    return respelled === 'null' ? undefined : respelled;
  }

  private place(key: Key, column: number, member: number): void {
    const earlier = this.byColumn[column];
    if (earlier === undefined) {
      this.byColumn[column] = member;
      return;
    }
    // `$type` decides what a message is, and may be repeated as `Type`.
    const isTypePair = (key.lowerCase === '$type') !== (keyOf(this.slice(earlier)).lowerCase === '$type');
    if (key.lowerCase === '$type') this.byColumn[column] = member;
    if (isTypePair && typeName(this.slice(earlier + 2)) === typeName(this.slice(member + 2))) return;
    this.repeated ??= isTypePair ? '$type and Type disagree' : `${MESSAGE_COLUMNS[column]!.name} appears twice`;
  }
}

/** A type without its Java package. */
function typeName(json: string): string {
  if (json[0] !== '"') return '';
  const name = json.includes('\\') ? decodeText(json) : json.slice(1, -1);
  return name.slice(name.lastIndexOf('.') + 1).trim();
}

function unknownMembers(members: Members): string {
  const seen = new Set<string>();
  let json = '';
  for (const { key, member } of members.others) {
    if (seen.has(key.lowerCase)) throw new UnusableRecord(`the field ${nameForLog(key.name)} appears twice`);
    seen.add(key.lowerCase);
    const value = compact(members.slice(member + 2));
    if (value === undefined) throw new UnusableRecord(`a key appears twice within the field ${nameForLog(key.name)}`);
    json += `,${members.slice(member)}:${value}`;
  }
  return json;
}

const toNumber = (json: string | undefined) => (json === undefined ? undefined : Number(json));

/** Turns an object of either dialect, as `ObjectScanner` found it, into a canonical line. Throws `UnusableRecord`. */
export function normalise(bytes: Buffer, spans: readonly number[], defaultTerm: number | undefined): Normalised {
  const members = new Members(bytes, spans);
  const typeJson = members.value(MESSAGE.Type);
  const name = typeName(typeJson ?? '');
  if (!/^[A-Za-z]/.test(name)) {
    if (members.others.some(({ key }) => /^close_?sequence$/.test(key.lowerCase))) return { kind: 'orders row' };
    throw new UnusableRecord(typeJson === undefined ? 'Type (or $type) is missing' : 'Type is not the name of a type');
  }
  const type = TYPES.get(name.toLowerCase());
  const term = toNumber(members.value(MESSAGE.Term)) ?? defaultTerm;
  const sequence = toNumber(members.value(MESSAGE.Sequence));
  if (type === undefined) return { kind: 'control', type: name, term, sequence: sequence || undefined };

  if (members.repeated) throw new UnusableRecord(members.repeated);
  if (sequence === undefined) throw new UnusableRecord('Sequence is missing');
  if (sequence === 0) throw new UnusableRecord('Sequence is below 1');
  let line = `{"Term":${term},"Type":${type},"Sequence":${sequence}`;
  for (let column = MESSAGE.Sequence + 1; column < MESSAGE_COLUMNS.length; column++) {
    const value = members.value(column);
    if (value === undefined && column === MESSAGE.Timestamp) throw new UnusableRecord('Timestamp is missing');
    line += value === undefined ? ABSENT_MEMBERS[column] : PREFIXES[column] + value;
  }
  if (members.others.length > 0) line += unknownMembers(members);
  if (term === undefined) return { kind: 'termless' };
  return { kind: 'message', line: `${line}}\n`, unknownFields: members.others.map(({ key }) => key.name) };
}
