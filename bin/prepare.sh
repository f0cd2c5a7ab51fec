#!/bin/sh
# npm runs this after `npm ci`, before `npm pack`, and in its own clone of a git URL.
set -e

# `npx` in a clone runs it before every command.
if [ "$npm_command" = exec ] && [ -d dist ]; then exit; fi

if ! command -v tsx >/dev/null; then
  # Installing the tools here would not help. npm before 12 passes --global on to its install in the clone, which puts a
  # link to that temporary folder in place of the package. It would report success, and leave nothing that runs.
  cat >&2 <<'END'
ember-warehouse cannot be built, because its build tools are not installed. In a clone, run `npm ci`.
npm before 12 cannot install a git URL with --global. Pack it first:

  npm pack git+URL
  npm install --global ./ember-warehouse-*.tgz

END
  exit 1
fi

rm -rf dist
npm run build
tsc -p tsconfig.json --emitDeclarationOnly
