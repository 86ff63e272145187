#!/usr/bin/env bash
# Scores a folder of files as a job array, then merges the overall top rows. See docs/slurm.md.
set -euo pipefail
export LC_ALL=C
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=slurm/common.sh
source "$here/common.sh"

usage() {
  cat <<EOF
Usage: slurm/score.sh --model FILE --input DIR --output DIR [OPTIONS] [-- OPTIONS OF isogrove score]

  --model FILE      The saved model
  --input DIR       Every file in it is scored, except those whose names begin with . or _
  --output DIR      A folder that every node can reach; a rerun does only the files that it lacks
  --top N           The length of the overall list [default: 10]
  --cpus N          CPUs for each task [default: 1]
  --tasks N         The most tasks in the array, which share the files [default: 1000]
$SITE_OPTIONS
EOF
}

model='' input='' output='' top=10 cpus=1 tasks=1000
parse_options 'model input output top cpus tasks' '' "$@"
[[ -f $model ]] || fail "--model must name a saved model"
[[ -d $input ]] || fail "--input must name a folder"
[[ $output && ! $output -ef $input ]] || fail "--output must name a folder other than --input"
[[ $top =~ ^[1-9][0-9]*$ && $tasks =~ ^[1-9][0-9]*$ ]] || fail "--top and --tasks must be whole numbers from 1 up"
command -v sbatch >/dev/null || fail "sbatch is not on the PATH; without SLURM, run isogrove score"
find_binary
"$binary" inspect --model "$model" >/dev/null

input=${input%/}
settings=$(printf '%q ' "$input" "$top" ${rest[@]+"${rest[@]}"})
if [[ -f $output/settings.txt ]]; then
  if [[ $(<"$output/settings.txt") != "$settings" ]] || ! cmp -s -- "$model" "$output/model.iso"; then
    fail "$output holds the results of another model or other options; give --output a new folder"
  fi
else
  [[ ! -e $output || ! $(ls -A -- "$output") ]] || fail "$output is not empty; give --output a new folder"
  mkdir -p -- "$output"/{scores,tops,logs}
  # Copies, so that neither an update nor a rebuild can change what later tasks run.
  cp -- "$model" "$output/model.iso"
  cp -- "$binary" "$output/isogrove"
  printf '%s\n' "$settings" >"$output/settings.txt"
fi
output=$(cd -- "$output" && pwd)

# The tables are named for their format. The last --format counts, as it does for isogrove.
format=csv previous=''
for word in ${rest[@]+"${rest[@]}"}; do
  [[ ! $previous =~ ^--?format$ ]] || format=$word
  [[ ! $word =~ ^--?format=(.*) ]] || format=${BASH_REMATCH[1]}
  previous=$word
done
[[ $format =~ ^(csv|parquet|jsonl|ndjson)$ ]] || format=txt

files=() missing=()
for file in "$input"/*; do
  # Spark and Hadoop leave markers such as _SUCCESS, and parts without a byte.
  [[ -f $file && ${file##*/} != _* && (-s $file || $file != *.parquet) ]] || continue
  files+=("$file")
  result=$output/tops/${file##*/}.csv
  if [[ ! -f $result || $file -nt $result || (-s $result && ! -f $output/scores/${file##*/}.$format) ]]; then
    rm -f -- "$result"
    missing+=("$file")
  fi
done
((${#files[@]})) || fail "$input holds no files"
rm -f -- "$output/top.csv"
lists=$(mktemp -d "$output/logs/files-XXXXXX")
printf '%s\0' "${files[@]}" >"$lists/all"

logs=${output//%/%%}/logs
after=()
if ((${#missing[@]})); then
  printf '%s\0' "${missing[@]}" >"$lists/missing"
  tasks=$((${#missing[@]} < tasks ? ${#missing[@]} : tasks))
  array=$(sbatch --parsable --array="0-$((tasks - 1))" --output="$logs/task-%A-%a.log" --nodes=1 --ntasks=1 \
    --cpus-per-task="$cpus" "${site[@]}" "$here/score-task.sbatch" "$output" "$lists/missing" "$tasks" "$top" "$format" ${rest[@]+"${rest[@]}"})
  after=(--dependency="afterany:${array%%;*}")
fi
merge=$(sbatch --parsable ${after[@]+"${after[@]}"} --output="$logs/merge.log" --nodes=1 --ntasks=1 \
  "${site[@]}" "$here/score-merge.sbatch" "$output" "$lists/all" "$top")
printf 'Scoring %d of %d files. Job %s will then write %s/top.csv\n' "${#missing[@]}" "${#files[@]}" "${merge%%;*}" "$output"
