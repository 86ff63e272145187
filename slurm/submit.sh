#!/usr/bin/env bash
# Submits a sweep as a job array, and a job that merges the results. See docs/slurm.md.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

usage() {
  cat <<'EOF'
Usage: slurm/submit.sh [OPTIONS] [-- OPTIONS OF isogrove bench]

  --partition NAME  The partition [default: the cluster's]
  --account NAME    The account [default: yours]
  --time LIMIT      The time limit of each job [default: 00:30:00]
  --cpus N          CPUs for each task, and so the most workers [default: the whole node]
  --shared          Let other jobs use the rest of the node, at the cost of noise; needs --cpus
  --sbatch OPTION   Any other option of sbatch, as --sbatch --mem=8G; can be repeated
  --output DIR      A new folder that every node can reach [default: scaling-DATE-TIME]
  --binary FILE     The isogrove to run [default: build it with cargo]
EOF
}

fail() {
  printf 'error: %s\n' "$1" >&2
  exit 2
}

site=(--time=00:30:00) cpus='' shared='' binary='' output=scaling-$(date +%Y%m%d-%H%M%S)
while (($#)); do
  word=$1
  shift
  [[ $word == -[a-z][a-z]* ]] && word=-$word
  case $word in
    --) break ;;
    -h | --help) usage && exit ;;
    --shared) shared=yes ;;
    --*=*) set -- "${word%%=*}" "${word#*=}" "$@" ;;
    --partition | --account | --time | --cpus | --sbatch | --output | --binary)
      [[ ${1:-} ]] || fail "$word needs a value"
      case $word in
        --cpus) cpus=$1 ;;
        --output) output=$1 ;;
        --binary) binary=$1 ;;
        --sbatch) site+=("$1") ;;
        *) site+=("$word=$1") ;;
      esac
      shift
      ;;
    *) fail "unknown option $word; options of isogrove bench go after --" ;;
  esac
done
[[ $cpus =~ ^([1-9][0-9]*)?$ ]] || fail "--cpus must be a whole number from 1 up"
[[ $cpus || ! $shared ]] || fail "--shared needs --cpus"
[[ ! -e $output ]] || fail "$output exists; give --output a new folder"
command -v sbatch >/dev/null || fail "sbatch is not on the PATH; without SLURM, run isogrove bench"

if [[ ! $binary ]]; then
  target=${CARGO_TARGET_DIR:-$here/../target}
  cargo build --release --locked --manifest-path "$here/../Cargo.toml" --target-dir "$target" --package isogrove
  binary=$target/release/isogrove
fi
binary=$(command -v -- "$binary") || fail "--binary must name a program"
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
