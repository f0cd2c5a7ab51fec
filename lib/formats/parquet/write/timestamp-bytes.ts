import { digitsValue } from '../../../model/json-values.js';

const WORD = 2 ** 32;
const FRACTION_OFFSET = 21;
const DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468;

/** Counts years from March, which puts the leap day last. */
function daysSince1970(year: number, month: number, day: number): number {
  const years = month <= 2 ? year - 1 : year;
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  const dayOfYear = Math.floor((153 * ((month + 9) % 12) + 2) / 5) + day - 1;
  return years * 365 + leapDays + dayOfYear - DAYS_FROM_MARCH_OF_YEAR_0_TO_1970;
}

/**
 * Writes a canonical quoted timestamp as two words, low first, counting units of `fractionDigits` since 1970. Finer
 * digits are dropped. The halves are worked out apart, since microseconds after 2255 are not safe integers.
 */
export function writeTimestamp(
  bytes: Buffer,
  start: number,
  end: number,
  fractionDigits: number,
  words: Int32Array,
  at: number,
): void {
  const days = daysSince1970(
    digitsValue(bytes, start + 1, start + 5),
    digitsValue(bytes, start + 6, start + 8),
    digitsValue(bytes, start + 9, start + 11),
  );
  const hours = days * 24 + digitsValue(bytes, start + 12, start + 14);
  const minutes = hours * 60 + digitsValue(bytes, start + 15, start + 17);
  const seconds = minutes * 60 + digitsValue(bytes, start + 18, start + 20);

  let fraction = 0;
  let unitsPerSecond = 1;
  for (let place = start + FRACTION_OFFSET, left = fractionDigits; left > 0; place++, left--) {
    fraction = fraction * 10 + (place < end - 1 ? bytes[place]! - 0x30 : 0);
    unitsPerSecond *= 10;
  }
  const highSeconds = Math.floor(seconds / WORD);
  const low = (seconds - highSeconds * WORD) * unitsPerSecond + fraction;
  words[at] = low;
  words[at + 1] = highSeconds * unitsPerSecond + Math.floor(low / WORD);
}
