#!/usr/bin/env bash
# Submits a sweep as a job array, and a job that merges the results. See docs/slurm.md.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=slurm/common.sh
source "$here/common.sh"

usage() {
  cat <<EOF
Usage: slurm/submit.sh [OPTIONS] [-- OPTIONS OF isogrove bench]

  --cpus N          CPUs for each task, and so the most workers [default: the whole node]
  --shared          Let other jobs use the rest of the node, at the cost of noise; needs --cpus
  --output DIR      A new folder that every node can reach [default: scaling-DATE-TIME]
$SITE_OPTIONS
EOF
}

cpus='' shared='' output=scaling-$(date +%Y%m%d-%H%M%S)
parse_options 'cpus output' shared "$@"
set -- ${rest[@]+"${rest[@]}"}
[[ $cpus || ! $shared ]] || fail "--shared needs --cpus"
[[ ! -e $output ]] || fail "$output exists; give --output a new folder"
command -v sbatch >/dev/null || fail "sbatch is not on the PATH; without SLURM, run isogrove bench"

find_binary
parts=$("$binary" bench --list "$@")
count=$(wc -l <<<"$parts")

mkdir -p -- "$output/logs"
output=$(cd -- "$output" && pwd)
# A copy, so that a rebuild cannot change the program under tasks that are still queued.
cp -- "$binary" "$output/isogrove"
printf '%s\n' "$parts" >"$output/parts.txt"
logs=${output//%/%%}/logs

allocation=(--nodes=1 --ntasks=1)
[[ $shared ]] || allocation+=(--exclusive)
[[ ! $cpus ]] || allocation+=(--cpus-per-task="$cpus")
if ! array=$(sbatch --parsable --array="0-$((count - 1))" --output="$logs/task-%a.log" \
  "${allocation[@]}" "${site[@]}" "$here/task.sbatch" "$output" "$@"); then
  # Nothing runs, so let the corrected call use the same folder.
  rm -- "$output/isogrove" "$output/parts.txt"
  rmdir -- "$output/logs" "$output"
  exit 1
fi
# On a federation the name of the cluster follows the number.
array=${array%%;*}
merge=$(sbatch --parsable --dependency="afterany:$array" --output="$logs/merge.log" \
  --nodes=1 --ntasks=1 "${site[@]}" "$here/merge.sbatch" "$output")
printf 'Job array %s has %d tasks. Job %s will then write %s/report.html\n' "$array" "$count" "${merge%%;*}" "$output"
