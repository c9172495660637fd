# shellcheck shell=bash
# What tool.sh and venv.sh share. Their stdout is their answer, so everything else goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${GLEBE_TOOLS_DIR:-$root/.tools}
[[ $tools == /* ]] || tools=$PWD/$tools

say() { printf '%s\n' "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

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
