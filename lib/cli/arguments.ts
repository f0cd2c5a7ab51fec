/** Parsers for the values of flags. */
import { InvalidArgumentError } from 'commander';
import { parseCount, parseDuration } from '../config/units-of-measure.js';

export const countBetween =
  (low: number, high = Number.MAX_SAFE_INTEGER) =>
  (text: string): number => {
    const count = parseCount(text);
    if (count !== undefined && count >= low && count <= high) return count;
    throw new InvalidArgumentError(`Give a whole number from ${low} to ${high}.`);
  };

export function durationMs(text: string): number {
  // A bare number would be milliseconds, as in ember.conf, which nobody means here.
  const milliseconds = /^0*[1-9]\d*$/.test(text) ? undefined : parseDuration(text);
  if (milliseconds !== undefined) return milliseconds;
  throw new InvalidArgumentError('Give a time with its unit, such as 500ms, 5s, 10m or 1h.');
}

/** One of `choices`, in any case. */
export const oneOf =
  <Choice extends string>(choices: readonly Choice[]) =>
  (text: string): Choice => {
    const choice = choices.find((each) => each.toLowerCase() === text.trim().toLowerCase());
    if (choice !== undefined) return choice;
    throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.`);
  };

/** Some of `choices`, with commas between them. The flag may be repeated. */
export const someOf =
  <Choice extends string>(choices: readonly Choice[]) =>
  (text: string, earlier: Choice[] = []): Choice[] => [
    ...new Set([...earlier, ...text.split(',').map(oneOf(choices))]),
  ];
