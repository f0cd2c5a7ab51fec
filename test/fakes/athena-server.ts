import { jsonError, startHttpServer } from './http-server.js';

const ROWS_PER_PAGE = 1000;

/**
 * Athena's query API. `answer(sql)` gives `{ columns: { name: type }, rows }`, or `{ failure }`, or `{ refusal }`, and
 * may add `polls`, how often the query is seen running, and `statementType`. Other requests go to `otherwise`.
 */
export async function startAthena(answer, otherwise = (_request) => ({ status: 404 })) {
  const queries = [];
  const actions = {
    StartQueryExecution(request) {
      const outcome = answer(request.QueryString);
      if (outcome.refusal) throw new Error(outcome.refusal);
      queries.push({ polls: 1, statementType: 'DML', ...outcome, request, state: 'QUEUED' });
      return { QueryExecutionId: `${queries.length - 1}` };
    },
    GetQueryExecution({ QueryExecutionId }) {
      const query = queries[QueryExecutionId];
      if (query.state !== 'CANCELLED')
        query.state = query.polls-- > 0 ? 'RUNNING' : query.failure ? 'FAILED' : 'SUCCEEDED';
      const Status = { State: query.state, StateChangeReason: query.state === 'FAILED' ? query.failure : undefined };
      const Statistics = { DataScannedInBytes: 12_345_678 };
      return { QueryExecution: { QueryExecutionId, StatementType: query.statementType, Status, Statistics } };
    },
    StopQueryExecution({ QueryExecutionId }) {
      queries[QueryExecutionId].state = 'CANCELLED';
      return {};
    },
    GetQueryResults({ QueryExecutionId, NextToken = '0' }) {
      const { state, columns, rows, statementType } = queries[QueryExecutionId];
      if (state !== 'SUCCEEDED') throw new Error(`Query has not yet finished. Current state: ${state}`);
      const all = statementType === 'DML' ? [Object.keys(columns), ...rows] : rows;
      const end = Number(NextToken) + ROWS_PER_PAGE;
      const Rows = all
        .slice(Number(NextToken), end)
        .map((row) => ({ Data: row.map((cell) => (cell === null ? {} : { VarCharValue: cell })) }));
      const ColumnInfo = Object.entries(columns).map(([Name, Type]) => ({ Name, Type }));
      return {
        ResultSet: { Rows, ResultSetMetadata: { ColumnInfo } },
        NextToken: end <= all.length ? `${end}` : undefined,
      };
    },
  };
  const server = await startHttpServer((request) => {
    const action = request.headers['x-amz-target']?.replace('AmazonAthena.', '');
    if (!actions[action]) return otherwise(request);
    try {
      const body = JSON.stringify(actions[action](JSON.parse(request.body.toString())));
      return { headers: { 'content-type': 'application/x-amz-json-1.1' }, body };
    } catch (error) {
      return jsonError(400, 'InvalidRequestException', error.message);
    }
  });
  return { ...server, queries };
}
