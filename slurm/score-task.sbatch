#!/usr/bin/env bash
#SBATCH --job-name=isogrove-score
# Scores this task's share of a list of files.
# Arguments: the output folder, the list, the number of tasks, N, then the options of score.
set -euo pipefail
output=$1 list=$2 tasks=$3 top=$4
shift 4

mapfile -d '' files <"$list"
status=0
for ((index = SLURM_ARRAY_TASK_ID; index < ${#files[@]}; index += tasks)); do
  file=${files[index]}
  score=("$output/isogrove" score --model "$output/model.iso" --input="$file" --workers "$SLURM_CPUS_PER_TASK" "$@")
  # Each output appears whole or not at all, so the second says that the file is done.
  { "${score[@]}" --output "$output/scores/${file##*/}.csv" &&
    "${score[@]}" --top "$top" --output "$output/tops/${file##*/}.csv"; } || status=1
done
exit $status
