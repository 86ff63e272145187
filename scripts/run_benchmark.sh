#!/usr/bin/env bash
# Builds isogrove, runs the plans in benchmark/plans on fresh data, and regenerates
# benchmark/results and the tables of REPORT.md. The arguments go to `isogrove bench`.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}
work=$target/benchmark

cargo build --release --locked --target-dir "$target" --bins --example targets
rm -rf -- "$work"

# With --resume each plan adds its studies to the one result file.
sweep() {
  "$target/release/isogrove" bench --output "$work" --resume --plan "benchmark/plans/$1.toml" "${@:2}" >/dev/null
}
for plan in large job shapes schedulers; do
  sweep "$plan" "$@"
done
# Past the CPUs of a small machine, to show what oversubscription costs.
cpus=$(getconf _NPROCESSORS_ONLN)
sweep crowded --max-workers "$((cpus > 8 ? cpus : 8))" "$@"
echo "Timing the scheduler against rayon, chili and crossbeam-deque" >&2
"$target/release/examples/targets" >"$work/scheduler.md"

python3 benchmark/write_report.py --collect "$work"
echo "Updated REPORT.md and benchmark/results. Every graph is in $work/report.html"
