#!/usr/bin/env bash
# Writes generated tables of 10 features and a label into datasets/.
# Usage: scripts/make_datasets.sh [small|medium|large|ROWS]...   (default: medium large)
set -euo pipefail
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- medium large

for size in "$@"; do
  case $size in
    small) rows=10000 ;;
    medium) rows=50000 ;;
    large) rows=100000 ;;
    *) rows=$size ;;
  esac
  file=datasets/${size}_gaussian.csv
  cargo run --quiet --release -- generate --rows "$rows" --features 10 --shape gaussian --output "$file"
  echo "$file"
done
