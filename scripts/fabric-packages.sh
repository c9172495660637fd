#!/usr/bin/env bash
# Installs the Debian packages that the lab's fabric and its tests lack, without starting their services.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

if have dpkg-query; then
  need_packages frr frr-pythontools redis-server openssh-server openssh-client iptables iproute2 iputils-ping lldpd sudo \
    libyang2-tools jq zip
else
  say "this system has no dpkg; \`glebe lab up --parts fabric\` names what it lacks"
fi
