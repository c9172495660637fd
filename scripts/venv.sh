#!/usr/bin/env bash
# Prints the path of the Python environment that the tests use, making it anew when its requirements have changed.
#
#   venv.sh NAME          the one for bench/NAME-requirements.txt instead
#   GLEBE_TOOLS_DIR=DIR   keep it there instead of in .tools
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

requirements=$root/crates/lab/tests/peers/requirements.txt
venv=$tools/venv
if (($# > 0)); then
  requirements=$root/bench/$1-requirements.txt
  venv=$tools/venv-$1
fi
# Written last, so that an interrupted install is not taken for a finished one.
stamp=$venv/installed-requirements.txt
python=python3

# The oVirt SDK compiles an extension against libxml2. Prints the Debian packages of whatever that lacks.
missing_packages() {
  local include
  have "${CC:-cc}" || echo build-essential
  have xml2-config || echo libxml2-dev
  python3 -c 'import ensurepip, venv' 2>/dev/null || echo python3-venv
  include=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null) || true
  [[ -f $include/Python.h ]] || echo python3-dev
}

# Ansible sets this floor.
python_is_recent() {
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

# Conda supplies Python and libxml2. Rust needs the system's C compiler anyway, so that one is used.
use_conda_python() {
  local prefix=$tools/python
  have "${CC:-cc}" || return 1
  conda_create "$prefix" python=3.12 'libxml2=2.13' || return 1
  python=$prefix/bin/python3
  export CC=${CC:-cc}
  export CPPFLAGS="-I$prefix/include/libxml2 -I$prefix/include ${CPPFLAGS:-}"
  export LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib ${LDFLAGS:-}"
}

prepare_build() {
  local missing=() package
  for package in $(missing_packages); do missing+=("$package"); done
  if ((${#missing[@]} > 0 && EUID == 0)) && have apt-get && apt_install "${missing[@]}"; then
    missing=()
  fi
  python_is_recent || missing+=("python3 (3.11 or later)")
  if ((${#missing[@]} == 0)); then
    # The SDK looks for the headers only where Linux keeps them.
    CPPFLAGS="$(xml2-config --cflags) ${CPPFLAGS:-}"
    export CPPFLAGS
  else
    use_conda_python || die "the tests need these Debian packages, or your system's equivalents: ${missing[*]}"
  fi
}

[[ -f $requirements ]] || die "$requirements is missing"
# Running pip also notices a checkout that has moved, and a Python that has gone.
if ! cmp -s "$requirements" "$stamp" || ! "$venv/bin/pip" --version >/dev/null 2>&1; then
  prepare_build
  say "installing ${requirements#"$root"/} into $venv"
  "$python" -m venv --clear "$venv" >&2
  "$venv/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --requirement "$requirements" >&2
  cp "$requirements" "$stamp"
fi
echo "$venv"
