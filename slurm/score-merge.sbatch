#!/usr/bin/env bash
#SBATCH --job-name=isogrove-top
# Merges the files' top rows, unless some are missing. Arguments: the output folder, the list, N.
set -euo pipefail
export LC_ALL=C
output=$1 list=$2 top=$3

mapfile -d '' files <"$list"
tops=() status=0
for file in "${files[@]}"; do
  highest=$output/tops/${file##*/}.csv
  # An empty one stands for a Parquet part without rows.
  if [[ -s $highest ]]; then
    tops+=("$highest")
  elif [[ ! -f $highest ]]; then
    printf 'error: %q was not scored; see the logs, and submit again\n' "$file" >&2
    status=1
  fi
done
((status == 0)) || exit 1
if ((${#tops[@]} == 0)); then
  echo "error: none of the files has any rows" >&2
  exit 1
fi

# A quoted cell may hold line ends, so records are ended with NUL while they are sorted.
records() {
  for file in "${tops[@]}"; do
    awk '{ quotes += gsub(/"/, "\"") } NR > 1 { printf "%s%c", $0, quotes % 2 ? 10 : 0 }' "$file"
  done
}
records | sort --zero-terminated --stable --field-separator=, --key=2,2gr >"$list.sorted"
{
  head -n 1 "${tops[0]}"
  head --zero-terminated -n "$top" "$list.sorted" | tr '\0' '\n'
} >"$list.top"
mv -- "$list.top" "$output/top.csv"
rm -- "$list.sorted"
