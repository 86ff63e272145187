#!/usr/bin/env bash
#SBATCH --job-name=isogrove-score
# Scores this task's share of a list of files.
# Arguments: the output folder, the list, the number of tasks, N, the ending of the tables,
# then the options of score.
set -euo pipefail
output=$1 list=$2 tasks=$3 top=$4 ending=$5
shift 5

mapfile -d '' files <"$list"
status=0
for ((index = SLURM_ARRAY_TASK_ID; index < ${#files[@]}; index += tasks)); do
  file=${files[index]}
  score=("$output/isogrove" score --model "$output/model.iso" --input="$file" --workers "$SLURM_CPUS_PER_TASK" "$@")
  table=$output/scores/${file##*/}.$ending highest=$output/tops/${file##*/}.csv
  # Each output appears whole or not at all, so the second says that the file is done.
  if messages=$("${score[@]}" --output "$table" 2>&1); then
    "${score[@]}" --top "$top" --format csv --output "$highest" || status=1
  elif [[ $file == *.parquet && $messages == *'has no data rows'* ]]; then
    rm -f -- "$table"
    : >"$highest"
  else
    status=1
  fi
  printf '%s\n' "$messages" >&2
done
exit $status
