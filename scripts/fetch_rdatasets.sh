#!/usr/bin/env bash
# Fetches the tables of rdatasets.txt, and keeps the first 8,000 rows of each.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
readonly RDATASETS=https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/master/csv
source=$RDATASETS
folder=$here/../datasets/rdatasets

usage() {
  cat <<EOT
Usage: $0 [--source URL] [--output FOLDER]

  --source  Where the csv folder of Rdatasets is (default: $RDATASETS)
  --output  Where to put the tables (default: datasets/rdatasets)
EOT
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
whole=$(mktemp)
trap 'rm -f "$whole"' EXIT

while read -r name; do
  file=$folder/$name.csv
  [ -e "$file" ] && continue
  curl --fail --silent --show-error --location --output "$whole" --url "$source/${name%%-*}/${name#*-}.csv"
  # A line ends a row only when the quotes before it are paired.
  awk '{ print; quotes += gsub(/"/, "") } quotes % 2 == 0 && ++rows > 8000 { exit }' "$whole" >"$file"
  echo "$file"
done <"$here/rdatasets.txt"
