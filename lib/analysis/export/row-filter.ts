const CRITERIA = { symbol: 'Symbol', account: 'Account', trader: 'TraderId', source: 'SourceId' } as const;

export type Criteria = { readonly [Name in keyof typeof CRITERIA]?: readonly string[] };
type FilteredField = (typeof CRITERIA)[keyof typeof CRITERIA];

/** A row passes if each field that is asked about has one of the values given for it. */
export class RowFilter {
  /** Rows that were left out only because they have no value in this field. */
  readonly lacking = new Map<FilteredField, number>();
  private readonly tests: { field: FilteredField; values: ReadonlySet<string> }[];

  constructor(criteria: Criteria) {
    this.tests = (Object.keys(CRITERIA) as (keyof Criteria)[])
      .filter((name) => criteria[name] !== undefined)
      .map((name) => ({ field: CRITERIA[name], values: new Set(criteria[name]) }));
  }

  get isEmpty(): boolean {
    return this.tests.length === 0;
  }

  accepts(read: (field: FilteredField) => string | null): boolean {
    let absent: FilteredField | undefined;
    for (const { field, values } of this.tests) {
      const value = read(field);
      if (value === null) absent ??= field;
      else if (!values.has(value)) return false;
    }
    if (absent) this.lacking.set(absent, (this.lacking.get(absent) ?? 0) + 1);
    return !absent;
  }
}
