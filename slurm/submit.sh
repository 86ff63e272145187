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
  --resume          Submit again the tasks of that folder that did not finish
$SITE_OPTIONS
EOF
}

cpus='' shared='' resume='' output=scaling-$(date +%Y%m%d-%H%M%S)
parse_options 'cpus output' 'shared resume' "$@"
set -- ${rest[@]+"${rest[@]}"}
[[ $cpus || ! $shared ]] || fail "--shared needs --cpus"
command -v sbatch >/dev/null || fail "sbatch is not on the PATH; without SLURM, run isogrove bench"

if [[ $resume ]]; then
  [[ -f $output/parts.txt ]] || fail "--resume needs --output, with the folder of a sweep"
  parts=$("$output/isogrove" bench --list "$@")
  [[ $parts == "$(<"$output/parts.txt")" ]] || fail "$output holds another sweep; repeat its options after --"
else
  [[ ! -e $output ]] || fail "$output exists; give --output a new folder, or add --resume"
  find_binary
  parts=$("$binary" bench --list "$@")
  mkdir -p -- "$output/logs"
  # A copy, so that a rebuild cannot change the program under tasks that are still queued.
  cp -- "$binary" "$output/isogrove"
  printf '%s\n' "$parts" >"$output/parts.txt"
fi
output=$(cd -- "$output" && pwd)

tasks=()
while IFS=$'\t' read -r task _; do
  [[ -f $output/parts/$task/report.html ]] || tasks+=("$task")
done <<<"$parts"
((${#tasks[@]})) || fail "every task of $output has finished"
logs=${output//%/%%}/logs

allocation=(--nodes=1 --ntasks=1)
[[ $shared ]] || allocation+=(--exclusive)
[[ ! $cpus ]] || allocation+=(--cpus-per-task="$cpus")
if ! array=$(sbatch --parsable --array="$(IFS=, && echo "${tasks[*]}")" --output="$logs/task-%a.log" --open-mode=append \
  "${allocation[@]}" "${site[@]}" "$here/task.sbatch" "$output" "$@"); then
  # Nothing runs, so let the corrected call use the same folder.
  if [[ ! $resume ]]; then
    rm -- "$output/isogrove" "$output/parts.txt"
    rmdir -- "$output/logs" "$output"
  fi
  exit 1
fi
# On a federation the name of the cluster follows the number.
array=${array%%;*}
merge=$(sbatch --parsable --dependency="afterany:$array" --output="$logs/merge.log" \
  --nodes=1 --ntasks=1 "${site[@]}" "$here/merge.sbatch" "$output")
printf 'Job array %s has %d tasks. Job %s will then write %s/report.html\n' "$array" "${#tasks[@]}" "${merge%%;*}" "$output"
