#!/usr/bin/env bash
#SBATCH --job-name=isogrove-report
# Reports whatever the tasks left in the output folder, and names those that failed.
set -euo pipefail
output=$1

results=() failures=()
while IFS=$'\t' read -r task part; do
  folder=$output/parts/$task
  for attempt in "$folder" "$folder".before-*; do
    [[ ! -f $attempt/results.json ]] || results+=("$attempt")
  done
  # The page is the last thing that a task writes.
  [[ -f $folder/report.html ]] || failures+=("Task $task ($part) failed; see logs/task-$task.log.")
done <"$output/parts.txt"

if ((${#results[@]} == 0)); then
  printf 'error: no task left any results; see %s/logs\n' "$output" >&2
  exit 1
fi
"$output/isogrove" report --output "$output" ${failures[@]+"${failures[@]/#/--note=}"} "${results[@]}"
# So that SLURM's own records and mail show an incomplete sweep as a failure.
((${#failures[@]} == 0))
