# shellcheck shell=bash
# What the scripts share. Their stdout is their answer, so everything else goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${GLEBE_TOOLS_DIR:-$root/.tools}
[[ $tools == /* ]] || tools=$PWD/$tools

say() { printf '%s\n' "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# apt_install PACKAGE...
apt_install() {
  say "installing $* with apt-get"
  apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

# need_packages PACKAGE...: installs those of these Debian packages that are missing, and starts none of their services.
need_packages() {
  local missing=() package policy=/usr/sbin/policy-rc.d
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)) || ! have apt-get; then
    die "these Debian packages are missing: ${missing[*]}; run $0 as root to install them"
  fi
  (
    # A policy that is already there is the administrator's, and stands.
    if [[ ! -e $policy ]]; then
      trap 'rm -f "$policy"' EXIT
      printf '#!/bin/sh\nexit 101\n' >"$policy"
      chmod +x "$policy"
    fi
    apt_install "${missing[@]}"
  )
}

# conda_create PREFIX PACKAGE...: makes an environment from conda-forge. Fails if there is no conda of any kind.
conda_create() {
  local prefix=$1 state=$tools/conda condarc=${CONDARC:-${HOME:-}/.condarc} conda
  shift
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  say "installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  mkdir -p "$state/home"
  # Conda lists every environment under HOME, so it gets its own; the user's mirrors and proxies still apply.
  (
    if [[ -f $condarc ]]; then export CONDARC=$condarc; fi
    HOME=$state/home XDG_CACHE_HOME=$state/cache MAMBA_ROOT_PREFIX=$state CONDA_PKGS_DIRS=$state/pkgs \
      "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  )
}
