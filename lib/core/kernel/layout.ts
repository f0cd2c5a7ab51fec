/** What the kernel and its callers agree on. It is compiled into both, so it holds only whole numbers. */

export const KIND_STRING = 0;
export const KIND_DECIMAL = 1;
export const KIND_TIMESTAMP = 2;
export const KIND_BOOLEAN = 3;
export const KIND_ATTRIBUTES = 4;
export const KIND_INT = 5;
export const KIND_LONG = 6;

/** One bit of a 64-bit word tells whether each has a value. */
export const MAX_COLUMNS = 64;

// A column is described by the text of its key and its absent value, such as `,"Side":null`, and then by three bytes.
export const COLUMN_TEXT_BYTES = 32;
export const KEY_LENGTH_AT = 32;
/** The length of the whole text. It is `NEVER_ABSENT` for a column that must have a value. */
export const ABSENT_LENGTH_AT = 33;
export const KIND_AT = 34;
export const COLUMN_BYTES = 48;
export const NEVER_ABSENT = 255;

// Places in the memory. The kernel's own constants lie below them.
/** For each column of the line last scanned, where its value starts, as a 32-bit number. Then, where each ends. */
export const STARTS = 4096;
export const ENDS = STARTS + 4 * MAX_COLUMNS;
export const COLUMNS = 8192;
/** The places of up to `MAX_ROWS` scanned rows. */
export const PLACES = 20_480;
export const MAX_ROWS = 128;
// Four tables with a 32-bit number for each tag of packed rows.
export const TAG_COUNT = 256;
export const TAG_COUNTS = 57_344;
export const TAG_BYTES = TAG_COUNTS + 4 * TAG_COUNT;
export const TAG_TARGETS = TAG_BYTES + 4 * TAG_COUNT;
export const TAG_SPELLINGS = TAG_TARGETS + 4 * TAG_COUNT;
export const INPUT = 65_536;

/** So many zeros follow the input. They match nothing, and the kernel reads no further ahead than this. */
export const PADDING_BYTES = 64;

// The places of a scanned row are these 32-bit numbers.
/** Where the row lies in the abbreviated text. */
export const ROW_START = 0;
export const ROW_END = 1;
/** Where its line ended in the bytes that were being scanned. */
export const SOURCE_END = 2;
export const HOUR = 3;
export const TYPE = 4;
/** From here on, for each column and one more: where its value starts in the row. A value ends a byte before the next. */
export const EDGES = 5;

// In packed rows, a column's tag is its place in the line. These three have no column of their own.
export const KEY_TAG = 253;
export const VALUE_TAG = 254;
export const ROW_END_TAG = 255;

// How a packed value is written into its column: as it is, after its length, or as a long where it was an int.
export const SPELL_AS_IS = 0;
export const SPELL_PREFIXED = 1;
export const SPELL_WIDENED = 2;

/** A dictionary has fewer, so that an id fits 16 bits. */
export const MAX_DICTIONARY_ENTRIES = 65_536;
