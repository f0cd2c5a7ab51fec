import type { Usage } from './processes.js';

export const count = (value: number): string => Math.round(value).toLocaleString('en-US');
export const times = (ratio: number): string => `${ratio.toFixed(2)}×`;
export const percent = (ratio: number): string => `${Math.round(100 * ratio)}%`;

/** The value that this share of the values do not exceed. */
export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

const TABLE = {
  targets: ['What', 'Target', 'Measured', 'Result'],
  processes: ['Process', 'CPU s', 'Wall s', 'Peak MB', 'Messages a CPU-second'],
};

/** Gathers rows, and prints them as Markdown tables. */
export class Report {
  private readonly tables = new Map<string[], string[][]>(Object.values(TABLE).map((heading) => [heading, []]));

  add(heading: string[], row: string[]): void {
    this.tables.set(heading, [...(this.tables.get(heading) ?? []), row]);
    console.error(`  ${row.join(' | ')}`);
  }

  target(what: string, target: string, measured: string, isMet: boolean): void {
    this.add(TABLE.targets, [what, target, measured, isMet ? 'met' : '**missed**']);
  }

  process(name: string, { cpuSeconds, wallSeconds, peakMegabytes }: Usage, messages: number): void {
    const figures = [cpuSeconds.toFixed(2), wallSeconds.toFixed(2), count(peakMegabytes), count(messages / cpuSeconds)];
    this.add(TABLE.processes, [name, ...figures]);
  }

  toString(): string {
    const filled = [...this.tables].filter(([, rows]) => rows.length > 0);
    return filled.map(([heading, rows]) => markdownTable(heading, rows)).join('\n\n');
  }
}

function markdownTable(heading: string[], rows: string[][]): string {
  const widths = heading.map((_, column) => Math.max(...[heading, ...rows].map((row) => row[column].length)));
  return [heading, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`)
    .join('\n');
}
