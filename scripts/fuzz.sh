#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer, on stable Rust. An input that breaks one is left in target/fuzz/TARGET-*.
#
# Usage: fuzz.sh SECONDS [TARGET...]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Cargo calls this script in place of rustc for our own crates, so that only they are instrumented.
if [[ ${RUSTC_WORKSPACE_WRAPPER:-} == "$root/scripts/fuzz.sh" ]]; then
  exec "$@" -Copt-level=1 -Cdebug-assertions -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares}
fi

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || die "usage: $0 SECONDS [TARGET...]"
seconds=$1
shift
cd "$root"
(($# > 0)) || set -- fuzz/seeds/*
RUSTC_WORKSPACE_WRAPPER=$root/scripts/fuzz.sh cargo build --locked --package glebe-fuzz --features engine
built=${CARGO_TARGET_DIR:-target}
broken=()
for name in "${@##*/}"; do
  [[ -d fuzz/seeds/$name ]] || die "there is no target $name; they are the folders of fuzz/seeds"
  mkdir -p "$built/fuzz/$name"
  GLEBE_FUZZ_TARGET=$name "$built/debug/glebe-fuzz" "$built/fuzz/$name" "fuzz/seeds/$name" -max_total_time="$seconds" \
    -max_len=2048 -timeout=30 -artifact_prefix="$built/fuzz/$name-" 2>"$built/fuzz/$name.log" || broken+=("$name")
  say "$name: $(tail -n 1 "$built/fuzz/$name.log")"
done
((${#broken[@]} == 0)) || die "broken: ${broken[*]}; see their logs in $built/fuzz, and keep the inputs in fuzz/seeds"
