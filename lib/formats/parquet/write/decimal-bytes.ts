import { digitsValue } from '../../../model/json-values.js';
import { DECIMAL_PRECISION, DECIMAL_SCALE } from '../layout.js';

type DecimalFit = 'exact' | 'rounded' | 'clamped';

const ZERO = 0x30;
const MINUS = 0x2d;
const DOT = 0x2e;
const LIMB = 2 ** 32;
/** A 32-bit limb times the largest of these is still a safe integer. */
const POWERS_OF_TEN = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000];
const STEP_DIGITS = POWERS_OF_TEN.length - 1;
/** Any integer of this many digits is a safe one. */
const SAFE_DIGITS = 15;

// Scratch space: the significant digits, and the unscaled magnitude with its lowest limb first.
const digits = new Uint8Array(128);
const limbs = new Uint32Array(4);

function multiplyAdd(factor: number, addend: number): void {
  let carry = addend;
  for (let index = 0; index < limbs.length; index++) {
    const product = limbs[index]! * factor + carry;
    carry = Math.floor(product / LIMB);
    limbs[index] = product - carry * LIMB;
  }
}

/** The value of these digits, with zeros after the `count` that exist. */
function valueOfDigits(from: number, to: number, count: number): number {
  let value = 0;
  for (let index = from; index < to; index++) value = value * 10 + (index < count ? digits[index]! : 0);
  return value;
}

/** Sets the limbs to the first `width` digits. */
function loadLimbs(count: number, width: number): void {
  const head = valueOfDigits(0, Math.min(width, SAFE_DIGITS), count);
  limbs[0] = head;
  limbs[1] = head / LIMB;
  limbs[2] = limbs[3] = 0;
  for (let index = SAFE_DIGITS; index < width; index += STEP_DIGITS) {
    const step = Math.min(STEP_DIGITS, width - index);
    multiplyAdd(POWERS_OF_TEN[step]!, valueOfDigits(index, index + step, count));
  }
}

/** Whether the first `width` digits, once rounded, need more than the precision. */
function overflows(width: number, roundsUp: boolean): boolean {
  if (width !== DECIMAL_PRECISION) return width > DECIMAL_PRECISION;
  return roundsUp && digits.subarray(0, width).every((digit) => digit === 9);
}

function storeLimbs(target: DataView, offset: number, negative: boolean): void {
  if (negative) {
    for (let index = 0; index < limbs.length; index++) limbs[index] = ~limbs[index]!;
    multiplyAdd(1, 1);
  }
  for (let index = 0; index < limbs.length; index++) target.setUint32(offset + 12 - 4 * index, limbs[index]!);
}

function exponentOf(bytes: Buffer, start: number, end: number): number {
  if (start >= end) return 0;
  const magnitude = digitsValue(bytes, bytes[start]! < ZERO ? start + 1 : start, end);
  return bytes[start] === MINUS ? -magnitude : magnitude;
}

/**
 * Writes a canonical JSON number as a decimal(38,12): 16 bytes of big-endian two's complement. Halves round away from
 * zero. It works on integer limbs, because a BigInt would cost a string and an object for each value.
 */
export function writeDecimal(bytes: Buffer, start: number, end: number, target: DataView, offset: number): DecimalFit {
  const negative = bytes[start] === MINUS;
  let count = 0;
  let countThroughNonZero = 0;
  let fractionStart = end;
  let at = negative ? start + 1 : start;
  for (; at < end && bytes[at]! <= ZERO + 9; at++) {
    const byte = bytes[at]!;
    if (byte === DOT) {
      fractionStart = at + 1;
    } else if (byte !== ZERO || count > 0) {
      digits[count++] = byte - ZERO;
      if (byte !== ZERO) countThroughNonZero = count;
    }
  }
  const scale = Math.max(at - fractionStart, 0) - exponentOf(bytes, at + 1, end);
  const width = count === 0 ? 0 : count - scale + DECIMAL_SCALE;
  const roundsUp = width >= 0 && width < count && digits[width]! >= 5;

  const clamped = overflows(width, roundsUp);
  if (clamped) {
    digits.fill(9);
    loadLimbs(DECIMAL_PRECISION, DECIMAL_PRECISION);
  } else {
    loadLimbs(count, width);
    if (roundsUp) multiplyAdd(1, 1);
  }
  storeLimbs(target, offset, negative);
  if (clamped) return 'clamped';
  return countThroughNonZero > width ? 'rounded' : 'exact';
}
