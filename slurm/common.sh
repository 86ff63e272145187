# What submit.sh and score.sh share. They define `usage`, and `here` as this folder.
# shellcheck shell=bash disable=SC2034,SC2154

SITE_OPTIONS='  --partition NAME  The partition [default: the cluster'\''s]
  --account NAME    The account [default: yours]
  --time LIMIT      The time limit of each job [default: 00:30:00]
  --sbatch OPTION   Any other option of sbatch, as --sbatch --mem=8G; can be repeated
  --binary FILE     The isogrove to run [default: build it with cargo]'

# Inside a job, that job's allocation is in the environment, and sbatch would pass it on.
unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK SRUN_CPUS_PER_TASK

fail() {
  printf 'error: %s\n' "$1" >&2
  exit 2
}

# parse_options "VALUED" "SWITCHES" ARGUMENTS...
# Sets a variable for each option in those two lists of names. Leaves the options of sbatch in
# `site`, and whatever follows -- in `rest`.
parse_options() {
  local valued=" $1 binary " switches=" $2 " word
  shift 2
  site=(--time=00:30:00) binary=''
  while (($#)); do
    word=$1
    shift
    [[ $word == -[a-z][a-z]* ]] && word=-$word
    case $word in
      --) break ;;
      -h | --help) usage && exit ;;
      --*=*) set -- "${word%%=*}" "${word#*=}" "$@" ;;
      *)
        if [[ $word == --* && $switches == *" ${word#--} "* ]]; then
          printf -v "${word#--}" yes
          continue
        fi
        [[ $word == --* && "$valued partition account time sbatch " == *" ${word#--} "* ]] ||
          fail "unknown option $word; options of isogrove go after --"
        [[ ${1:-} ]] || fail "$word needs a value"
        case $word in
          --sbatch) site+=("$1") ;;
          --partition | --account | --time) site+=("$word=$1") ;;
          *) printf -v "${word#--}" %s "$1" ;;
        esac
        shift
        ;;
    esac
  done
  rest=("$@")
  [[ ${cpus:-} =~ ^([1-9][0-9]*)?$ ]] || fail "--cpus must be a whole number from 1 up"
}

# Leaves in `binary` the path of the program, which it builds unless one was given.
find_binary() {
  if [[ ! $binary ]]; then
    local target=${CARGO_TARGET_DIR:-$here/../target}
    cargo build --release --locked --manifest-path "$here/../Cargo.toml" --target-dir "$target" --package isogrove
    binary=$target/release/isogrove
  fi
  binary=$(command -v -- "$binary") || fail "--binary must name a program"
}
