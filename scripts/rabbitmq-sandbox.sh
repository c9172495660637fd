#!/usr/bin/env bash
# Runs a real RabbitMQ for tests, on loopback. It prints its URL when it is ready, and ends when its standard input closes.
#
# Usage: rabbitmq-sandbox.sh DIR PORT PORT PORT
#
# The ports must be free. The first is for AMQP, and Erlang needs the others.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

server=/usr/lib/rabbitmq/bin/rabbitmq-server
[[ -x $server ]] || die "RabbitMQ is not installed; on Debian, run scripts/zone-packages.sh as root"
mkdir -p "${1:?give a folder}"
cd "$1"
echo "listeners.tcp.default = 127.0.0.1:${2:?give three ports}" >rabbitmq.conf
echo '[].' >plugins
export HOME=$PWD RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_MNESIA_BASE=$PWD/data RABBITMQ_LOGS=- RABBITMQ_LOG_BASE=$PWD
export RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins RABBITMQ_CONF_ENV_FILE=/dev/null
export RABBITMQ_DIST_PORT=$3 ERL_EPMD_PORT=$4 ERL_EPMD_ADDRESS=127.0.0.1
export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false'

# Each gets a process group, so that all of it can be ended.
set -m
epmd </dev/null >/dev/null 2>&1 &
names=$!
: >log
"$server" </dev/null >log 2>&1 &
broker=$!
set +m
trap 'kill -KILL -- "-$broker" "-$names" 2>/dev/null' EXIT
until grep -q 'Server startup complete' log; do
  kill -0 "$broker" 2>/dev/null || die "RabbitMQ did not start: $(tail -n 20 log)"
  sleep 0.1
done
echo "amqp://guest:guest@127.0.0.1:$2/%2f"
cat >/dev/null
