import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'lossless-json';
import { freePort, serverBinary, startServer } from './process.js';

const JVM_OPTIONS = [
  '-Xmx2G',
  // Short runs on few cores gain nothing from the optimising compiler or a concurrent collector.
  '-XX:TieredStopAtLevel=1',
  '-XX:ReservedCodeCacheSize=256M',
  '-XX:+UseSerialGC',
  '-Djdk.attach.allowAttachSelf=true',
  '-Duser.timezone=UTC',
  '-Dcom.amazonaws.sdk.disableEc2Metadata=true',
  '-Daws.disableEc2Metadata=true',
  '-Dcom.sun.management.jmxremote.host=127.0.0.1',
  '-Djava.rmi.server.hostname=127.0.0.1',
];

// Below, `s3` and `glue` are started servers, such as moto or MinIO.

const s3Properties = ({ url, access }) => ({
  'fs.native-s3.enabled': true,
  's3.endpoint': url,
  's3.path-style-access': true,
  's3.region': access.region,
  's3.aws-access-key': access.accessKey,
  's3.aws-secret-key': access.secretKey,
});

const glueProperties = ({ url, access }) => ({
  'hive.metastore.glue.endpoint-url': url,
  'hive.metastore.glue.region': access.region,
  'hive.metastore.glue.aws-access-key': access.accessKey,
  'hive.metastore.glue.aws-secret-key': access.secretKey,
});

/** Our views name the catalog `awsdatacatalog`, as Athena does. There, Iceberg tables lead on to `icebergCatalog`. */
export const hiveOnGlue = ({ glue, s3 = glue, icebergCatalog = undefined }) => ({
  'connector.name': 'hive',
  'hive.metastore': 'glue',
  'hive.security': 'allow-all',
  'hive.partition-projection-enabled': true,
  // moto has no column statistics, and Trino would retry for a minute.
  'hive.table-statistics-enabled': false,
  // moto would give every partition once for each segment.
  'hive.metastore.glue.partitions-segments': 1,
  ...(icebergCatalog && { 'hive.iceberg-catalog-name': icebergCatalog }),
  ...glueProperties(glue),
  ...s3Properties(s3),
});

const ICEBERG = {
  'connector.name': 'iceberg',
  'iceberg.expire_snapshots.min-retention': '0s',
  'iceberg.remove_orphan_files.min-retention': '0s',
};

export const icebergOnGlue = ({ glue, s3 = glue }) => ({
  ...ICEBERG,
  'iceberg.catalog.type': 'glue',
  ...glueProperties(glue),
  ...s3Properties(s3),
});

/** Trino does not create the catalog's own tables. `warehouse` is an `s3://` prefix. */
export const icebergOnJdbc = ({ postgres, s3, warehouse, catalogName = 'ember' }) => ({
  ...ICEBERG,
  'iceberg.catalog.type': 'jdbc',
  'iceberg.jdbc-catalog.catalog-name': catalogName,
  'iceberg.jdbc-catalog.driver-class': 'org.postgresql.Driver',
  'iceberg.jdbc-catalog.connection-url': postgres.jdbcUrl,
  'iceberg.jdbc-catalog.connection-user': postgres.user,
  'iceberg.jdbc-catalog.connection-password': postgres.password,
  'iceberg.jdbc-catalog.default-warehouse-dir': warehouse,
  ...s3Properties(s3),
});

function configure(folder, port, catalogs) {
  const write = (name, properties) => {
    const lines = Object.entries(properties).map(([key, value]) => `${key}=${value}\n`);
    writeFileSync(join(folder, 'etc', name), lines.join(''));
  };
  for (const name of ['etc/catalog', 'plugin']) mkdirSync(join(folder, name), { recursive: true });
  // Loading only the connectors in use saves most of the start-up time.
  const installed = join(dirname(serverBinary('trino', 'trino-server')), '../opt/trino-server/plugin');
  for (const connector of new Set(Object.values(catalogs).map((catalog) => catalog['connector.name']))) {
    symlinkSync(join(installed, connector), join(folder, 'plugin', connector));
  }
  writeFileSync(join(folder, 'etc/jvm.config'), JVM_OPTIONS.join('\n'));
  write('node.properties', {
    'node.environment': 'test',
    'node.bind-ip': '127.0.0.1',
    'node.internal-address': '127.0.0.1',
  });
  write('config.properties', {
    'http-server.http.port': port,
    'http-server.log.enabled': false,
    'discovery.uri': `http://127.0.0.1:${port}`,
    'plugin.dir': join(folder, 'plugin'),
    'task.concurrency': 1,
  });
  write('log.properties', { 'io.trino': 'WARN', Bootstrap: 'WARN' });
  for (const [name, properties] of Object.entries(catalogs)) write(`catalog/${name}.properties`, properties);
}

async function runStatement(url, sql, { catalog, schema }) {
  const headers = {
    'X-Trino-User': 'test',
    'X-Trino-Time-Zone': 'UTC',
    // Without this, times are rounded to milliseconds.
    'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
    ...(catalog && { 'X-Trino-Catalog': catalog }),
    ...(schema && { 'X-Trino-Schema': schema }),
  };
  const result = { columns: [], rows: [], stats: {} };
  for (let reply = await fetch(`${url}/v1/statement`, { method: 'POST', headers, body: sql }); ; ) {
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Trino answered ${reply.status}: ${text}`);
    const page = parse(text, null, (digits) => digits);
    if (page.error) {
      const { message, failureInfo, errorName } = page.error;
      throw Object.assign(new Error(`Trino: ${message}\nin ${sql}`, { cause: failureInfo }), { errorName });
    }
    if (page.columns) result.columns = page.columns.map(({ name, type }) => ({ name, type }));
    for (const row of page.data ?? []) result.rows.push(row);
    result.stats = page.stats;
    if (!page.nextUri) return result;
    reply = await fetch(page.nextUri, { headers });
  }
}

/** A node is active some seconds before the scheduler learns of its catalogs. Until then no statement can begin. */
async function runOnceScheduled(url, sql, session) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await runStatement(url, sql, session);
    } catch (error) {
      if (error.errorName !== 'NO_NODES_AVAILABLE' || attempt === 120) throw error;
      await sleep(500);
    }
  }
}

/**
 * `catalogs` maps each name to its properties. `query` gives rows as arrays, with every number as a string of its
 * digits; `execute` gives `{ columns, rows, stats }`.
 */
export async function startTrino({ catalogs }) {
  const folder = mkdtempSync(join(tmpdir(), 'ember-trino-'));
  const removeFolder = () => rmSync(folder, { recursive: true, force: true });
  try {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    configure(folder, port, catalogs);
    const execute = (sql, session = {}) => runOnceScheduled(url, sql, session);
    const query = async (sql, session = {}) => (await execute(sql, session)).rows;
    const launcher = serverBinary('trino', 'trino-server');
    const path = [dirname(launcher), dirname(serverBinary('python', 'python')), process.env.PATH].join(':');
    const server = await startServer({
      command: launcher,
      args: ['run', '--etc-dir', join(folder, 'etc'), '--data-dir', join(folder, 'data')],
      env: { PATH: path, JAVA_HOME: join(dirname(launcher), '../lib/jvm') },
      timeoutMs: 300_000,
      isReady: async () =>
        !(await (await fetch(`${url}/v1/info`)).json()).starting &&
        (await query("SELECT 1 FROM system.runtime.nodes WHERE state = 'active'")).length > 0,
    });
    return { ...server, url, query, execute, stop: () => server.stop().then(removeFolder) };
  } catch (error) {
    removeFolder();
    throw error;
  }
}
