#!/usr/bin/env bash
# Tests submit.sh and score.sh on a private two-node SLURM cluster that listens on loopback only.
# Needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
# Usage: [PORT=16817] slurm/selftest.sh [ISOGROVE]; it takes that port and the next two.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
port=${PORT:-16817}
PATH=$PATH:/usr/sbin

fail() {
  printf 'error: %s\n' "$1" >&2
  exit 1
}

# The local addresses, in hexadecimal, of the TCP sockets that listen on a port.
listeners() {
  awk -v port="$(printf '%04X' "$1")" '$4 == "0A" && split($2, part, ":") && part[2] == port { print part[1] }' /proc/net/tcp*
}

((EUID == 0)) || fail "the daemons need root"
# The daemons bind whatever the host's name resolves to.
addresses=$(getent ahostsv4 "$(hostname)") || fail "the host's name does not resolve"
! grep -qv '^127\.' <<<"$addresses" || fail "the host's name resolves beyond loopback, where the daemons would listen"
for offset in 0 1 2; do
  [[ ! $(listeners $((port + offset))) ]] || fail "port $((port + offset)) is taken; set PORT"
done

if (($#)); then
  binary=$(realpath -- "$1")
else
  target=${CARGO_TARGET_DIR:-$here/../target}
  cargo build --locked --manifest-path "$here/../Cargo.toml" --target-dir "$target" --package isogrove
  binary=$(realpath -- "$target/debug/isogrove")
fi

dir=$(mktemp -d)
daemons=()
finish() {
  local status=$? pid
  if ((status != 0)); then
    tail -n 15 "$dir"/*.log "$dir"/*/logs/*.log >&2 || true
    ((${#daemons[@]} < 4)) || timeout 5 scancel --user=root || true
  fi
  for pid in "${daemons[@]}"; do
    if kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
  done
  rm -rf -- "$dir"
}
trap finish EXIT
chmod 755 "$dir"
cd "$dir"

# Starts a daemon, with its output in NAME.log. The newest is stopped first.
start() {
  "${@:2}" >"$1.log" 2>&1 &
  daemons=("$!" "${daemons[@]}")
}

SECONDS=0
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}"; do
    kill -0 "${daemons[0]}" 2>/dev/null || fail "a daemon ended while waiting for $1"
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.1
  done
}
is_listening() { [[ $(listeners "$1") ]]; }
nodes_are_idle() { [[ $(sinfo --noheader --format='%D %t') == '2 idle' ]]; }
queue_is_empty() { jobs=$(squeue --noheader) && [[ ! $jobs ]]; }

# Nothing of a real cluster's settings may reach this one, or lead the clients away from it.
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SINFO_@}" "${!SCANCEL_@}"
export SLURM_CONF=$dir/slurm.conf
mkdir state spool-n1 spool-n2
node='NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2 Sockets=1 CoresPerSocket=2 ThreadsPerCore=1'
cat >"$SLURM_CONF" <<EOF
ClusterName=selftest
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$dir/munge.sock,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool-%n
SlurmctldPidFile=$dir/controller.pid
SlurmdPidFile=$dir/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
EnforcePartLimits=ALL
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=n1 Port=$((port + 1)) $node
NodeName=n2 Port=$((port + 2)) $node
PartitionName=test Nodes=ALL
EOF

mungekey --create --keyfile="$dir/munge.key"
start munge munged --foreground --socket="$dir/munge.sock" --key-file="$dir/munge.key" \
  --pid-file="$dir/munge.pid" --seed-file="$dir/munge.seed"
await munge test -S munge.sock
start controller slurmctld -D
await "the controller" is_listening "$port"
start n1 slurmd -D -N n1
start n2 slurmd -D -N n2
await "the nodes" nodes_are_idle
for offset in 0 1 2; do
  [[ $(listeners $((port + offset))) =~ ^[0-9A-F]{6}7F$ ]] || fail "port $((port + offset)) is not on loopback alone"
done

"$binary" generate --rows 5000 --output 'my data.csv'
submit() { "$here/submit.sh" --binary "$binary" --partition test --time 2 "$@" --seconds 0; }
sweep='a sweep%j'
! submit --output "$sweep" --cpus 64 -- 2>/dev/null || fail "an impossible allocation was accepted"
# As if from inside a job with one CPU, which must not narrow the sweep.
SLURM_CPUS_PER_TASK=1 submit --output "$sweep" -- --input 'my data.csv' --input missing.csv --generate 4000x5 --workloads fit-score
submit --output narrow --cpus=1 -- --generate 2000x5 --workloads fit-score --workers 1,2
"$binary" fit --input 'my data.csv' --model model.iso >/dev/null 2>&1
mkdir tables
cp 'my data.csv' 'tables/a, first.csv'
cp 'my data.csv' tables/b.csv
: >tables/c.csv
score() { "$here/score.sh" --binary "$binary" --partition test --model model.iso --input tables --output scored --top 25 --tasks 2 -- --keep f0; }
score
await "the jobs" queue_is_empty

expect() { grep -qF -- "$2" "$1" || fail "$1 lacks '$2'"; }
expect "$sweep/report.html" 'Task 1 (fit-score missing.csv) failed'
expect "$sweep/logs/task-1.log" missing.csv
[[ $(grep -c 'failed; see' "$sweep/report.md") == 1 ]] || fail "a task that should work failed"
for data in my_data-5000x10 gaussian-4000x5; do
  expect "$sweep/speedup-fit-score-$data.svg" workstealing
  expect "$sweep/speedup-fit-score-$data.png" PNG
done
for task in 0 2; do
  grep -qE '"machine":\{"name":"n[12]"' "$sweep/parts/$task/results.json" || fail "task $task did not record its node"
  expect "$sweep/parts/$task/summary.csv" ,sequential,1,total,
  expect "$sweep/parts/$task/summary.csv" ,workstealing,2,total,
done
expect narrow/summary.csv ,workstealing,1,total,
! grep -q ,2,total, narrow/summary.csv || fail "a task with one CPU ran two workers"

expect scored/logs/merge.log 'tables/c.csv was not scored'
[[ ! -e scored/top.csv ]] || fail "a list that lacks a file was written"
"$binary" generate --rows 3000 --seed 7 --output tables/c.csv
[[ $(score) == 'Scoring 1 of 3 files'* ]] || fail "a rerun did not keep to the missing file"
await "the rerun" queue_is_empty
alone() { "$binary" score --model model.iso --keep f0 "$@" 2>/dev/null; }
alone --input tables/* --top 25 | cmp - scored/top.csv || fail "the top rows differ from one machine's"
alone --input tables/c.csv | cmp - scored/scores/c.csv.csv || fail "the scores differ from one machine's"

# The failed task is made up for, on the whole node, and the others are left alone.
cp 'my data.csv' missing.csv
[[ $(submit --output "$sweep" --resume -- --input 'my data.csv' --input missing.csv --generate 4000x5 --workloads fit-score) == *'has 1 tasks'* ]] ||
  fail "--resume did not keep to the failed task"

# A folder of Parquet parts, as Spark leaves it.
mkdir parts
alone --input tables/b.csv --keep f1,f2,f3,f4,f5,f6,f7,f8,f9 --output parts/part-1.parquet >/dev/null
alone --input tables/b.csv --keep f1,f2,f3,f4,f5,f6,f7,f8,f9 --output parts/part-0.parquet --only-anomalies --threshold 0.999 >/dev/null
touch parts/_SUCCESS parts/.part-1.parquet.crc parts/part-2.parquet
"$here/score.sh" --binary "$binary" --partition test --model model.iso --input parts --output columnar -- --keep f0 --format parquet
await "the resumed sweep and the parts" queue_is_empty
expect "$sweep/parts/1/summary.csv" ,workstealing,2,total,
! grep -q 'failed; see' "$sweep/report.md" || fail "the resumed sweep still has a failed task"
[[ $(ls columnar/scores) == part-1.parquet.parquet && $(head -c 4 columnar/scores/*) == PAR1 ]] || fail "the Parquet table is misnamed"
alone --input parts/part-1.parquet --top 10 | cmp - columnar/top.csv || fail "the parts' top rows differ from one machine's"

# A requeued task keeps its rounds, and so does one that starts again on another node.
first_sample() { grep -o '"wall":\[[0-9]*,[0-9]*,' "$1/results.json" | head -n 1; }
has_begun() { [[ $(grep -c Timing long/logs/task-0.log 2>/dev/null) == "$1" ]]; }
is_requeued() { [[ $(squeue --noheader --jobs="$job" --format=%t) == PD ]]; }
long() { submit --output long "$@" -- --plan plan.toml --generate 2000x5 --workloads fit-score --modes bsp; }
echo 'min-runs = 1000000' >plan.toml
read -r _ _ job _ < <(long --sbatch --nodelist=n1)
await "a saved round" test -f long/parts/0/results.json
saved=$(first_sample long/parts/0)
scontrol requeue "${job}_0"
await "the requeue" is_requeued
await "the second attempt" has_begun 2
sleep 1
scancel "$job"
await "the cancelled task" queue_is_empty
[[ $(first_sample long/parts/0) == "$saved" ]] || fail "a requeued task lost its rounds"
echo 'min-runs = 2' >plan.toml
long --resume --sbatch --nodelist=n2
await "the task on the other node" queue_is_empty
[[ $(first_sample long/parts/0.before-*) == "$saved" ]] || fail "a task on another node lost the earlier rounds"
expect long/report.md 'not pooled'
echo "The SLURM jobs work ($SECONDS s)."
