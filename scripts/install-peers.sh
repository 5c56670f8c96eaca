#!/usr/bin/env bash
# Installs under .cache/ what the system suites and the benchmark run: a Python environment for each file
# in test/peers/python/requirements, and the Go peer. Name some (`sdk`, `go`, ...) to install only those.
set -euo pipefail
cd "$(dirname "$0")/.."

requirements=test/peers/python/requirements

install_python() {
  local wanted=$requirements/$1.txt environment=.cache/python/$1
  cmp -s "$wanted" "$environment/installed.txt" && return
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --no-compile --requirement "$wanted"
  cp "$wanted" "$environment/installed.txt"
}

install_go() {
  go build -C test/peers/go -o "$PWD/.cache/go/peer" .
}

if (($# == 0)); then
  mapfile -t environments < <(basename -s .txt "$requirements"/*.txt)
  set -- go "${environments[@]}"
fi

for name; do
  echo "Installing $name"
  if [[ $name == go ]]; then install_go; else install_python "$name"; fi
done
