const UNDERSTOOD = ['Effect', 'Action', 'Resource'];

function matches(pattern, text) {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('*', '.*').replaceAll('?', '.')}$`, 's').test(text);
}

/** IAM's decision for identity policies of plain statements. It throws on anything that it would have to ignore. */
export function isAllowed(statements, { action, resource }) {
  const applying = statements.filter((statement) => {
    const unknown = Object.keys(statement).find((key) => !UNDERSTOOD.includes(key));
    if (unknown) throw new Error(`The evaluator does not understand ${unknown}.`);
    return (
      [statement.Action].flat().some((pattern) => matches(pattern.toLowerCase(), action.toLowerCase())) &&
      [statement.Resource].flat().some((pattern) => matches(pattern, resource))
    );
  });
  return applying.length > 0 && applying.every(({ Effect }) => Effect === 'Allow');
}
