#!/usr/bin/env bash
# Runs a real PostgreSQL for tests and benchmarks, on a socket in DIR and on no port. It prints its URL when it is ready,
# and ends when its standard input closes. Started again on the same DIR, it has the same data.
#
# Usage: postgres-sandbox.sh DIR
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

versions=(/usr/lib/postgresql/*/bin)
bin=${versions[-1]}
[[ -x $bin/initdb ]] || die "PostgreSQL is not installed; on Debian, run scripts/zone-packages.sh as root"
mkdir -p "${1:?give a folder}"
cd "$1"
# It refuses to run as root.
as_user=()
if ((EUID == 0)); then
  chown nobody .
  as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
fi

[[ -d data ]] || "${as_user[@]}" "$bin/initdb" --auth trust --username postgres --encoding UTF8 --no-sync data >/dev/null
trap '"${as_user[@]}" "$bin/pg_ctl" --pgdata data --mode immediate stop >/dev/null' EXIT
"${as_user[@]}" "$bin/pg_ctl" --pgdata data --log log --wait -o "-c listen_addresses='' -k '$PWD'" start >/dev/null
echo "postgres://postgres@localhost/postgres?host=$PWD"
cat >/dev/null
