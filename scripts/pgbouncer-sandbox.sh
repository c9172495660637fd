#!/usr/bin/env bash
# Runs a real PgBouncer for tests, on a socket in DIR and on no port, before the PostgreSQL of postgres-sandbox.sh. It prints
# its URL when it is ready, and ends when its standard input closes.
#
# Usage: pgbouncer-sandbox.sh DIR POSTGRES_DIR session|transaction
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

server=/usr/sbin/pgbouncer
[[ -x $server ]] || die "PgBouncer is not installed; on Debian, run scripts/zone-packages.sh as root"
mkdir -p "${1:?give a folder}"
cd "$1"
cat >pgbouncer.ini <<END
[databases]
postgres = host=${2:?give the folder of PostgreSQL} user=postgres
[pgbouncer]
unix_socket_dir = $PWD
auth_type = any
pool_mode = ${3:?give a mode}
END
# So few that each transaction is likely to get another session than the last.
[[ $3 == session ]] || printf 'default_pool_size = 3\nserver_round_robin = 1\n' >>pgbouncer.ini
# It refuses to run as root.
as_user=()
if ((EUID == 0)); then
  chown -R nobody .
  as_user=(--user nobody)
fi

: >log
"$server" "${as_user[@]}" pgbouncer.ini </dev/null >log 2>&1 &
pooler=$!
trap 'kill -KILL "$pooler" 2>/dev/null' EXIT
until grep -q 'process up' log; do
  kill -0 "$pooler" 2>/dev/null || die "PgBouncer did not start: $(tail -n 20 log)"
  sleep 0.05
done
echo "postgres://postgres@localhost:6432/postgres?host=$PWD"
cat >/dev/null
