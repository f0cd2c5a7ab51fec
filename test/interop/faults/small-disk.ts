import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../../support/files.js';

const MOUNT_AND_WAIT = 'mount -t tmpfs -o "size=$1" tmpfs "$2" && echo mounted && exec cat';

/** A real file system of this size. It is mounted in a child's own namespace, so that it cannot outlive the test. */
export async function mountSmallDisk(bytes: number) {
  const folder = tempFolder();
  const refusals = [];
  for (const flags of [['--mount'], ['--mount', '--map-root-user']]) {
    const holder = spawn('unshare', [...flags, 'sh', '-c', MOUNT_AND_WAIT, 'sh', String(bytes), folder]);
    onTestFinished(() => void holder.stdin.destroy());
    const refusal = await Promise.race([once(holder.stdout, 'data').then(() => undefined), text(holder.stderr)]);
    if (refusal === undefined) return `/proc/${holder.pid}/root${folder}`;
    refusals.push(refusal);
  }
  throw new Error(`Mounting a tmpfs needs root or user namespaces.\n${refusals.join('')}`);
}
