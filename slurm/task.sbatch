#!/usr/bin/env bash
#SBATCH --job-name=isogrove-bench
# One part of a sweep, with its own baseline. Arguments: the output folder, then those of bench.
set -euo pipefail
output=$1
shift

if [[ $("$output/isogrove" bench --list "$@") != "$(<"$output/parts.txt")" ]]; then
  echo "error: the plan has changed since it was submitted" >&2
  exit 1
fi

# A task that runs again goes on from its saved rounds. Those of another machine are set aside,
# and the report shows them apart.
folder=$output/parts/$SLURM_ARRAY_TASK_ID
machine="$SLURMD_NODENAME $(uname -r) $(env -u OMP_NUM_THREADS nproc)"
if [[ -f $folder/results.json && $(<"$folder/machine.txt") != "$machine" ]]; then
  mv -- "$folder" "$folder.before-$SLURM_JOB_ID-${SLURM_RESTART_COUNT:-0}"
fi
mkdir -p -- "$folder"
printf '%s\n' "$machine" >"$folder/machine.txt"

# On an exclusive node the affinity mask is wider than the allocation.
exec "$output/isogrove" bench --resume --part "$SLURM_ARRAY_TASK_ID" --output "$folder" \
  ${SLURM_CPUS_PER_TASK:+--max-workers "$SLURM_CPUS_PER_TASK"} "$@"
