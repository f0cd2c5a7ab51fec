import { appendFileSync, copyFileSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { tempFolder } from '../support/files.js';
import { messageLine, toLines } from '../support/messages.js';
import { follow, linesFor, numbers } from './support.js';

let folder;
let file;
let journal;
beforeEach(() => {
  folder = tempFolder();
  file = join(folder, 'journal');
});
afterEach(() => journal.stop());

const write = (first, last, path = file) => writeFileSync(path, toLines(linesFor(first, last)));
const append = (first, last, path = file) => appendFileSync(path, toLines(linesFor(first, last)));
const story = async () => (await journal.poll()).story;

async function start(source, first = 1, last = 2) {
  write(first, last);
  journal = await follow(source);
  expect(await story()).toEqual(numbers(first, last));
}

describe('a growing file', () => {
  it('gives what is added, with its line numbers and no seam', async () => {
    await start(file);
    expect(await story()).toEqual([]);
    append(3, 4);
    expect(await journal.poll()).toMatchObject({ story: [3, 4], lineNumbers: [3, 4] });
  });

  it.each([
    ['plain', (text) => Buffer.from(text)],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['gzip', (text) => gzipSync(text)],
    [
      'a pretty-printed array',
      (text) => Buffer.from(`[\n${text.trim().replaceAll('\n', ',\n').replaceAll('":', '":\n')}]`),
    ],
  ])('can be followed from its first byte, a few bytes at a time: %s', async (_, encode) => {
    const expected = linesFor(1, 3, { Reason: '€😀' });
    const bytes = encode(toLines(expected).toString());
    writeFileSync(file, '');
    journal = await follow(file);
    const events = [];
    for (let at = 0, size = 1; at < bytes.length; at += size++) {
      appendFileSync(file, bytes.subarray(at, at + size));
      events.push(await journal.poll(1));
    }
    expect(events.flatMap(({ story }) => story)).toEqual([1, 2, 3]);
    expect(events.flatMap(({ lines }) => lines)).toEqual(expected);
  });

  it('waits for the rest of a line that ends in the middle of a character', async () => {
    await start(file);
    const line = messageLine({ Sequence: 3, Reason: '€' });
    const bytes = toLines([line]);
    const middle = bytes.indexOf('€') + 1;
    appendFileSync(file, bytes.subarray(0, middle));
    expect(await story()).toEqual([]);
    appendFileSync(file, bytes.subarray(middle, -1));
    expect((await journal.poll()).lines).toEqual([line]);
    appendFileSync(file, '\n');
    append(4, 4);
    expect(await journal.poll()).toMatchObject({ story: [4], lineNumbers: [4] });
  });
});

describe('a tailer must not lose its file across rotation by rename', () => {
  it.each(['file', 'folder'])('drains the old file first, time after time, given the %s', async (source) => {
    await start(source === 'file' ? file : folder);
    for (let last = 2; last < 14; last += 4) {
      append(last + 1, last + 1);
      renameSync(file, `${file}.${last}`);
      expect(await story()).toEqual([last + 1]);
      writeFileSync(file, '');
      expect(await story()).toEqual([]);
      // The writer has not opened the new file yet.
      append(last + 2, last + 2, `${file}.${last}`);
      append(last + 3, last + 4);
      expect(await story()).toEqual([last + 2, 'seam', last + 3, last + 4]);
    }
  });

  it('drains a file that was deleted', async () => {
    await start(folder);
    append(3, 3);
    rmSync(file);
    write(4, 4);
    expect(await story()).toEqual([3, 'seam', 4]);
  });

  function rotateTwice() {
    append(3, 3);
    renameSync(file, `${file}.1`);
    write(4, 5);
    renameSync(`${file}.1`, `${file}.2`);
    renameSync(file, `${file}.1`);
    write(6, 6);
  }

  it('misses nothing of a folder when several rotations pass between two looks', async () => {
    await start(folder);
    rotateTwice();
    expect(await story()).toEqual([3, 'seam', 4, 5, 'seam', 6]);
  });

  it('misses nothing of a folder when they happen while it is stopped', async () => {
    const offsetsFile = join(tempFolder(), 'offsets.json');
    write(1, 2);
    journal = await follow(folder, { offsetsFile });
    await journal.poll();
    await journal.stop();
    rotateTwice();
    journal = await follow(folder, { offsetsFile, isLoaded: (_term, _first, last) => last <= 2 });
    expect(await story()).toEqual(['skipped', 3, 'seam', 4, 5, 'seam', 6]);
  });

  it('gives a seam where a single file missed a rotation', async () => {
    await start(file);
    rotateTwice();
    expect(await story()).toEqual([3, 'seam', 6]);
  });

  it('keeps the order when files are renamed in the middle of a pass', async () => {
    write(1, 1, `${file}.2`);
    write(2, 2, `${file}.1`);
    write(3, 3);
    journal = await follow(folder);
    await journal.next();
    for (const [from, to] of [
      ['.2', '.3'],
      ['.1', '.2'],
      ['', '.1'],
    ])
      renameSync(file + from, file + to);
    write(4, 4);
    expect(await story()).toEqual(['seam', 2, 'seam', 3, 'seam', 4]);
  });

  it('rejects, once, the torn last line of a file that has been succeeded', async () => {
    await start(folder);
    appendFileSync(file, messageLine({ Sequence: 3 }).slice(0, 99));
    renameSync(file, `${file}.1`);
    write(4, 4);
    expect(await story()).toEqual(['seam', 4, 'rejected']);
    append(5, 5);
    expect(await story()).toEqual([5]);
  });

  it('rejects the torn last line of a single file that was rotated away', async () => {
    await start(file);
    appendFileSync(file, messageLine({ Sequence: 3 }).slice(0, 99));
    renameSync(file, `${file}.1`);
    write(4, 4);
    expect(await story()).toEqual(['rejected', 'seam', 4]);
  });

  it('does not give a rotated file again while it is compressed and renamed', async () => {
    await start(folder, 1, 50);
    renameSync(file, `${file}.1`);
    write(51, 51);
    expect(await story()).toEqual(['seam', 51]);
    const packed = gzipSync(readFileSync(`${file}.1`));
    writeFileSync(`${file}.1.gz`, '');
    expect(await story()).toEqual([]);
    writeFileSync(`${file}.1.gz`, packed.subarray(0, -50));
    expect(await story()).toEqual([]);
    appendFileSync(`${file}.1.gz`, packed.subarray(-50));
    rmSync(`${file}.1`);
    expect(await story()).toEqual([]);
    renameSync(`${file}.1.gz`, `${file}.2.gz`);
    append(52, 52);
    expect(await story()).toEqual([52]);
    expect(journal.warnings).toEqual([]);
  });

  it('gives in full a new file that begins and ends like an old one but differs within', async () => {
    await start(folder, 1, 20);
    writeFileSync(`${file}.copy`, toLines(linesFor(1, 20).with(5, messageLine({ Sequence: 6, OrderId: 'Y' }))));
    expect(await story()).toEqual(['seam', ...numbers(1, 20)]);
  });

  it('warns of a stray file that turns up, and goes on', async () => {
    await start(folder);
    writeFileSync(join(folder, 'core'), Buffer.alloc(2000, 1));
    append(3, 3);
    expect(await story()).toEqual([3]);
    expect(journal.warnings).toEqual([expect.stringContaining('core is a binary file')]);
  });
});

describe('reading must never begin in the middle of a line of a new file', () => {
  const longer = (first, last) => toLines(linesFor(first, last, { Reason: 'longer lines than before' }));

  it('starts again when the file is truncated and grows past the offset, on the same inode', async () => {
    await start(file);
    const { ino } = statSync(file);
    writeFileSync(file, longer(3, 7));
    expect(statSync(file).ino).toBe(ino);
    expect(await journal.poll()).toMatchObject({ story: ['seam', 3, 4, 5, 6, 7], lineNumbers: [1, 2, 3, 4, 5] });
  });

  it('starts again when the new content has the same size', async () => {
    await start(file);
    write(3, 4);
    expect(await story()).toEqual(['seam', 3, 4]);
  });

  it('starts again when only the first record is the same', async () => {
    await start(file);
    writeFileSync(file, Buffer.concat([toLines(linesFor(1, 1)), longer(2, 4)]));
    expect(await story()).toEqual(['seam', 1, 2, 3, 4]);
  });

  it('notices a truncation between two chunks of one pass', async () => {
    write(1, 3000);
    journal = await follow(file);
    await journal.next();
    writeFileSync(file, longer(5001, 8000));
    const { story, rejected } = await journal.poll();
    expect(rejected).toEqual([]);
    expect(story.slice(story.indexOf('seam') + 1)).toEqual(numbers(5001, 8000));
  });

  it('keeps the order when a file is copied and refilled while it waits for its turn', async () => {
    write(1, 1, `${file}.2`);
    write(2, 2);
    journal = await follow(folder);
    await journal.next();
    copyFileSync(file, `${file}.1`);
    write(3, 3);
    expect(await story()).toEqual(['seam', 2, 'seam', 3]);
  });

  it('takes the unread end of a truncated file from its copy', async () => {
    await start(folder);
    append(3, 3);
    copyFileSync(file, `${file}.1`);
    write(4, 4);
    expect(await story()).toEqual([3, 'seam', 4]);
  });

  it('passes over the zeros that a writer leaves when it keeps its offset', async () => {
    await start(file);
    writeFileSync(file, Buffer.concat([Buffer.alloc(statSync(file).size), toLines(linesFor(3, 3))]));
    expect(await story()).toEqual(['seam', 3]);
    append(4, 4);
    expect(await story()).toEqual([4]);
  });
});
