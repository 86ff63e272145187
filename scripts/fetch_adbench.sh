#!/usr/bin/env bash
# Fetches the labelled data sets of adbench.sha256, and checks each one.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
readonly ADBENCH=https://raw.githubusercontent.com/Minqi824/ADBench/main/adbench/datasets/Classical
source=$ADBENCH
folder=$here/../datasets/adbench

usage() {
  cat <<EOF
Usage: $0 [--source URL] [--output FOLDER]

  --source  Where ADBench's files are, such as file:///copy/of/Classical
            (default: $ADBENCH)
  --output  Where to put them (default: datasets/adbench)
EOF
}

fail() {
  echo "error: $1" >&2
  exit 1
}

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

while [ $# -gt 0 ]; do
  case $1:$# in
    -h:* | --help:*) usage && exit ;;
    --source:1 | --output:1) usage >&2 && exit 2 ;;
    --source:*) source=${2%/} ;;
    --output:*) folder=$2 ;;
    *) usage >&2 && exit 2 ;;
  esac
  shift 2
done

mkdir -p -- "$folder"
folder=$(cd -- "$folder" && pwd)
partial=$folder/.partial.$$
trap 'rm -f "$partial"' EXIT

while read -r expected theirs; do
  # 22_magic.gamma.npz becomes magic_gamma.npz.
  name=${theirs#*_}
  file=$folder/$(printf %s "${name%.npz}" | tr '[:upper:].' '[:lower:]_').npz
  if [ -e "$file" ]; then
    [ "$(checksum "$file")" = "$expected" ] || fail "$file is not ADBench's; move it away and run this again"
    continue
  fi
  curl --fail --silent --show-error --location --output "$partial" --url "$source/$theirs" ||
    fail "cannot fetch $source/$theirs; check the connection or --source"
  [ "$(checksum "$partial")" = "$expected" ] || fail "$source/$theirs has the wrong checksum, and was not kept"
  mv "$partial" "$file"
  echo "$file"
done <"$here/adbench.sha256"

tee "$folder/CREDIT" <<EOF
These data sets come from ADBench (https://github.com/Minqi824/ADBench), by Han, Hu, Huang, Jiang
and Zhao, NeurIPS 2022. Copyright (c) 2022, Mickey (Minqi), under the BSD 2-clause licence.
ADBench names the original source of each set.
EOF
