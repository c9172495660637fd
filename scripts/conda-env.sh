#!/usr/bin/env bash
# Prints the folder of an environment with one package from conda-forge, installing it inside the checkout if need be.
#
# Usage: conda-env.sh PACKAGE
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

name=${1:-}
case $name in
  actionlint) version=1.7.12 ;;
  cargo-deny) version=0.19.0 ;;
  seaweedfs) version=4.18 ;;
  typescript) version=5.9.3 ;;
  typos) version=1.47.0 ;;
  *) die "usage: $0 actionlint|cargo-deny|seaweedfs|typescript|typos" ;;
esac
prefix=$tools/$name
if ! compgen -G "$prefix/conda-meta/$name-$version-*.json" >/dev/null; then
  conda_create "$prefix" "$name=$version" || die "cannot install $name from conda-forge; that needs micromamba or conda"
fi
echo "$prefix"
