#!/usr/bin/env bash
# Builds isogrove and its Python package, installs the pinned peers, and runs one comparison:
#   run.sh compare|sweep|workflow|raw|ensemble|sparse|gaps [OPTIONS]
# Each has its own --help.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
venv=$root/target/peers

case ${1:-} in
  compare | sweep | workflow | raw | ensemble | sparse | gaps) ;;
  *) echo "usage: $0 compare|sweep|workflow|raw|ensemble|sparse|gaps [OPTIONS]" >&2 && exit 2 ;;
esac
cargo build --release --locked --manifest-path "$root/Cargo.toml" --bins --examples
[ -d "$venv" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$here/requirements.txt" "$root"
# It has no wheel and takes minutes to compile, so only the study that needs it gets it.
[ "$1" != raw ] || "$venv/bin/pip" install --quiet --disable-pip-version-check outliertree
case $1 in
  sparse | gaps) exec "$venv/bin/python" "$here/$1.py" "${@:2}" ;;
  *) exec "$venv/bin/python" "$here/$1.py" --binary "$root/target/release/isogrove" "${@:2}" ;;
esac
