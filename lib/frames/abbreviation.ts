/** Keys and nulls are three quarters of a line. Without them, Brotli takes half the time and leaves a third less. */

import { functions, workspace } from '../kernel/kernel.js';
import { DamagedFrameError } from './frame.js';

/** Gives the abbreviated lines in pieces. */
export function abbreviate(lines: Buffer): Buffer[] {
  const pieces: Buffer[] = [];
  workspace.transform(lines, { step: functions.abbreviate, table: 'messages' }, (piece) => {
    pieces.push(Buffer.from(piece));
  });
  return pieces;
}

export function spellOut(abbreviated: Buffer, expandedBytes: number): Buffer {
  const lines = Buffer.allocUnsafe(expandedBytes);
  let length = 0;
  const failedAt = workspace.transform(abbreviated, { step: functions.spellOut, table: 'messages' }, (piece) => {
    if (length + piece.length > expandedBytes) throw new DamagedFrameError('its lines exceed the declared size');
    length += piece.copy(lines, length);
  });
  if (failedAt !== undefined) throw new DamagedFrameError(`its payload is not abbreviated lines, at byte ${failedAt}`);
  if (length < expandedBytes) throw new DamagedFrameError('its lines fall short of the declared size');
  return lines;
}
