# shellcheck shell=bash
# What the demos share.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build() {
  tofu=$(scripts/tool.sh tofu)
  echo "Building Glebe; the first build takes a few minutes." >&2
  cargo build --locked --profile demo
  binaries=$(cd "${CARGO_TARGET_DIR:-target}/demo" && pwd)
}

glebe() { "$binaries/glebe" "$@"; }
tofu() { "$tofu" "$@"; }

heading() { printf '\n\n== %s\n' "$*"; }

run() {
  printf '\n$ %s\n' "$*"
  "$@"
}

only_outcome() { sed -n '/^\$ /p; /complete!/p'; }

# enter DIR FILE: works in DIR on that configuration, apart from the user's own settings for the client.
enter() {
  mkdir -p "$1"
  cp "$2" "$1"
  cd "$1" || exit
  touch client.rc
  unset "${!TF_@}"
  export TF_CLI_CONFIG_FILE=$PWD/client.rc TF_IN_AUTOMATION=1 TF_INPUT=0
  [[ -t 1 ]] || export TF_CLI_ARGS=-no-color
}

install_provider() {
  glebe provider install --dir plugins >/dev/null 2>&1
  tofu init -plugin-dir=plugins >/dev/null
}
