#!/usr/bin/env bash
# Builds isogrove, installs the pinned peers, and times them side by side.
# The arguments go to compare.py; see --help.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
venv=$root/target/peers

cargo build --release --locked --manifest-path "$root/Cargo.toml" --package isogrove
[ -d "$venv" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$here/requirements.txt"
exec "$venv/bin/python" "$here/compare.py" --binary "$root/target/release/isogrove" "$@"
