#!/usr/bin/env bash
# Prints the folder of an environment with one package from conda-forge, installing it inside the checkout if need be.
#
# Usage: conda-env.sh seaweedfs|typescript
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

name=${1:-}
case $name in
  seaweedfs) version=4.18 ;;
  typescript) version=5.9.3 ;;
  *) die "usage: $0 seaweedfs|typescript" ;;
esac
prefix=$tools/$name
if ! compgen -G "$prefix/conda-meta/$name-$version-*.json" >/dev/null; then
  conda_create "$prefix" "$name=$version" || die "cannot install $name from conda-forge; that needs micromamba or conda"
fi
echo "$prefix"
