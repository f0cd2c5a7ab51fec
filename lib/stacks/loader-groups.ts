import { isFolded } from '../core/model/columns.js';
import { entryOf } from '../core/runtime/collections.js';
import type { LoaderSettings } from '../core/settings.js';

/** One function builds the files of three tables about as fast as so many shards can bring their records. */
const SHARDS_OF_ONE_FUNCTION = 2;

/**
 * The loaders of each function, by its name. Those of a format share one, and so their reads. But a second loader of a
 * table gets another, and so does `messages` where one function would not keep up.
 */
export function loaderGroups(
  loaders: readonly LoaderSettings[],
  shards: number | 'on-demand',
): Map<string, LoaderSettings[]> {
  const isBusy = shards === 'on-demand' || shards > SHARDS_OF_ONE_FUNCTION;
  const groups = new Map<string, LoaderSettings[]>();
  for (const loader of loaders) {
    const { format, table } = loader;
    const rank = loaders.filter((each) => each.format === format && each.table === table).indexOf(loader);
    const part = isBusy ? (isFolded(table) ? '-folded' : '-messages') : '';
    entryOf(groups, `${format}${part}${rank || ''}`, () => []).push(loader);
  }
  return groups;
}
