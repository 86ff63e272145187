#!/usr/bin/env bash
# Weakens each line marked `// ordering: NAME` in turn, and checks that a loom model then fails.
set -euo pipefail

crate=$(cd "$(dirname "$0")" && pwd)
scratch=${CARGO_TARGET_DIR:-$crate/../../target}/check-fences
sources=(deque.rs job_slot.rs)
weaken='s/fence\([A-Za-z]+\);//; s/Acquire|Release/Relaxed/; s/SeqCst/Acquire/;'

# A package of just the models, so that each variant builds in a second or two.
mkdir -p "$scratch/src" "$scratch/tests"
cp "$crate/tests/loom.rs" "$scratch/tests/"
cp "$crate/../../Cargo.lock" "$scratch/"
cd "$scratch"
cat >Cargo.toml <<'TOML'
[package]
name = "check-fences"
edition = "2024"

[dependencies]
crossbeam-utils = "0.8"
loom = "0.7"

[profile.dev]
debug = false

[workspace]
TOML

restore() { cp "${sources[@]/#/$crate/src/}" src/; }
models() { cargo test --quiet --target-dir target --test loom "$@"; }

restore
models

missed=0
for file in "${sources[@]}"; do
    names=$(grep -o '// ordering: .*' "$crate/src/$file" | cut -d' ' -f3)
    for name in $names; do
        restore
        sed -E "/ordering: $name\$/ { $weaken }" "$crate/src/$file" >"src/$file"
        # A variant that does not compile proves nothing.
        models --no-run 2>build.log || { cat build.log >&2; exit 1; }
        if models >"$name.log" 2>&1; then
            echo "MISSED  $name"
            missed=1
        else
            echo "caught  $name"
        fi
    done
done
exit "$missed"
