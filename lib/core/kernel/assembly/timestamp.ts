import { digitAt, twoDigitsAt } from './bytes';

const FRACTION_OFFSET = 21;
const DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468;

/** Counts years from March, which puts the leap day last. */
function daysSince1970(year: u32, month: u32, day: u32): i32 {
  const years = month <= 2 ? year - 1 : year;
  const leapDays = years / 4 - years / 100 + years / 400;
  const dayOfYear = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
  return years * 365 + leapDays + dayOfYear - DAYS_FROM_MARCH_OF_YEAR_0_TO_1970;
}

/** Of a canonical quoted timestamp. */
export function hoursSince1970(start: i32): i32 {
  const year = twoDigitsAt(start + 1) * 100 + twoDigitsAt(start + 3);
  return daysSince1970(year, twoDigitsAt(start + 6), twoDigitsAt(start + 9)) * 24 + twoDigitsAt(start + 12);
}

/** A canonical quoted timestamp in units of `fractionDigits` since 1970. Finer digits are dropped. */
export function timestampValue(start: i32, end: i32, fractionDigits: i32): i64 {
  const minutes = (hoursSince1970(start) as i64) * 60 + twoDigitsAt(start + 15);
  let units = minutes * 60 + twoDigitsAt(start + 18);
  for (let at = start + FRACTION_OFFSET, left = fractionDigits; left > 0; at++, left--) {
    units = units * 10 + (at < end - 1 ? digitAt(at) : 0);
  }
  return units;
}
