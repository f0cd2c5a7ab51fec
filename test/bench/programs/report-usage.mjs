// Loaded before each measured program. At its exit, it writes what the whole process used to descriptor 3.
import { readFileSync, writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

process.on('exit', () => {
  if (!isMainThread) return;
  const { user, system } = process.cpuUsage();
  // Linux starts `maxRSS` at the parent's size. This mark begins afresh.
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
  writeSync(3, JSON.stringify({ cpuSeconds: (user + system) / 1e6, peakMegabytes: (peakKiB * 1024) / 1e6 }));
});
