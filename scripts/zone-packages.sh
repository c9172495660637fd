#!/usr/bin/env bash
# Installs the Debian packages that the zone tests and benchmarks lack, without starting their services.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

have dpkg-query || die "this system has no dpkg; the tests use Debian's PostgreSQL, PgBouncer, RabbitMQ, rrdtool, libfaketime, Prometheus and Chromium"
need_packages postgresql pgbouncer rabbitmq-server rrdtool libfaketime prometheus chromium chromium-driver fonts-dejavu-core curl
