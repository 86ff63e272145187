#!/usr/bin/env bash
# Draws the pictures of docs/maps.md. Usage: scripts/draw_gallery.sh [ISOGROVE]
set -euo pipefail
binary=${1:+$(realpath -- "$1")}
cd "$(dirname "$0")/.."
[[ $binary ]] || { cargo build --release && binary=$PWD/target/release/isogrove; }
pictures=$PWD/docs/maps
mkdir -p "$pictures"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

for shape in blobs nested-rings; do
  "$binary" generate --shape "$shape" --rows 2000 --anomaly-ratio 0 --output "$shape.csv"
done
draw() {
  "$binary" fit --model m.iso --threshold 95% --updatable "${@:2}"
  "$binary" map --model m.iso --output "$pictures/$1.png"
}
draw blobs-iforest --input blobs.csv --detector iforest
draw blobs-extended --input blobs.csv --detector extended
draw rings-plain --input nested-rings.csv --detector extended --nearest=false
draw rings-nearest --input nested-rings.csv --detector extended

{
  echo f0,f1,label,shape
  for shape in blobs nested-rings; do sed "1d; s/\$/,$shape/" "$shape.csv"; done
} >both.csv
"$binary" fit --input both.csv --category shape --detector extended --model m.iso
"$binary" map --model m.iso --threshold 0.5s --output "$pictures/categories.png"
