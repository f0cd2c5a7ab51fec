#!/usr/bin/env bash
# Installs the servers and readers that the interoperability tests run against. What is there already is kept.
set -euo pipefail

root="${EMBER_WAREHOUSE_SERVERS:-$HOME/.cache/ember-warehouse/servers}"

fail() {
  echo "install-servers: $1" >&2
  exit 1
}

# micromamba records a package in conda-meta once it is linked, and the request in history once all are.
is_installed() {
  local prefix="$1" package
  shift
  [[ -s "$prefix/conda-meta/history" ]] || return 1
  for package in "$@"; do
    compgen -G "$prefix/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null || return 1
  done
}

install() {
  local prefix="$root/$1" verb=create
  shift
  if is_installed "$prefix" "$@"; then return; fi
  command -v micromamba >/dev/null ||
    fail "micromamba is needed to install $*. See https://mamba.readthedocs.io, put it on PATH and run again."
  if [[ -d "$prefix/conda-meta" ]]; then verb=install; fi
  echo "Installing $* into $prefix" >&2
  micromamba "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

install_chromium() {
  if command -v chromium >/dev/null || command -v chromium-browser >/dev/null; then return; fi
  if ! command -v apt-get >/dev/null || [[ $EUID -ne 0 ]]; then
    fail "Chromium is needed. Install it (on Debian: sudo apt-get install chromium) and run again."
  fi
  echo "Installing chromium" >&2
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium >/dev/null
}

install python python=3.13 moto pyiceberg pyarrow sqlalchemy psycopg2 cfn-lint python-confluent-kafka
install trino trino-server
install services postgresql minio-server vault
install seaweedfs seaweedfs
install prometheus prometheus
install node22 nodejs=22
install node24 nodejs=24
install_chromium
