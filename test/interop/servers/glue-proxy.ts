import { startHttpServer } from '../../fakes/http-server.js';

/** Makes moto behave as Trino expects of Glue: it takes an empty filter, and always lists `UnprocessedKeys`. */
export const startGlueProxy = (motoUrl) =>
  startHttpServer(async ({ headers: { authorization, 'content-type': type, 'x-amz-target': target }, body }) => {
    const { Expression, ...request } = JSON.parse(body.toString());
    const reply = await fetch(motoUrl, {
      method: 'POST',
      headers: { authorization, 'content-type': type, 'x-amz-target': target },
      body: JSON.stringify({ ...request, Expression: Expression || undefined }),
    });
    const text = await reply.text();
    const answer = target.endsWith('BatchGetPartition') ? text.replace('{', '{"UnprocessedKeys":[],') : text;
    return { status: reply.status, headers: { 'content-type': type }, body: answer };
  });
