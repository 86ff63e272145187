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
# On an exclusive node the affinity mask is wider than the allocation.
exec "$output/isogrove" bench --part "$SLURM_ARRAY_TASK_ID" --output "$output/parts/$SLURM_ARRAY_TASK_ID" \
  ${SLURM_CPUS_PER_TASK:+--max-workers "$SLURM_CPUS_PER_TASK"} "$@"
