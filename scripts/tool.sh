#!/usr/bin/env bash
# Prints the absolute path of a usable tofu, terraform or shellcheck, installing it inside the checkout if need be.
#
# Tries PATH, then .tools, then conda-forge, then the maker's release, whose checksum is verified.
#
#   GLEBE_TOOLS_IGNORE_PATH=1   skip PATH, to get the versions pinned below
#   GLEBE_TOOLS_DIR=DIR         install there instead of in .tools
#   GLEBE_TOOLS_BASE_URL=URL    download the release's files from this folder instead of from the maker
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Write-only arguments need 1.11 of either client; actions and queries need Terraform 1.14.
name=${1:-}
case $name in
  tofu)
    package=opentofu version=1.11.5 oldest=1.11
    release=https://github.com/opentofu/opentofu/releases/download/v$version
    ;;
  terraform)
    package=terraform version=1.15.5 oldest=1.14
    release=https://releases.hashicorp.com/terraform/$version
    ;;
  shellcheck)
    package=shellcheck version=0.11.0 oldest=0.9
    release=https://github.com/koalaman/shellcheck/releases/download/v$version
    ;;
  *) die "usage: $0 tofu|terraform|shellcheck" ;;
esac
release=${GLEBE_TOOLS_BASE_URL:-$release}
installed=$tools/$name/bin/$name

# usable PROGRAM: whether it runs and is new enough.
usable() {
  local banner
  banner=$(CHECKPOINT_DISABLE=1 "$1" --version 2>/dev/null) || return 1
  [[ $banner =~ ([0-9]+)\.([0-9]+)\.[0-9]+ ]] || return 1
  ((BASH_REMATCH[1] > ${oldest%.*} || (BASH_REMATCH[1] == ${oldest%.*} && BASH_REMATCH[2] >= ${oldest#*.})))
}

archive_name() {
  local os go_arch gnu_arch
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    *) die "no $name is known for $(uname -s); put version $oldest or later on PATH" ;;
  esac
  case $(uname -m) in
    x86_64) go_arch=amd64 gnu_arch=x86_64 ;;
    aarch64 | arm64) go_arch=arm64 gnu_arch=aarch64 ;;
    *) die "no $name is known for $(uname -m); put version $oldest or later on PATH" ;;
  esac
  case $name in
    shellcheck) echo "shellcheck-v$version.$os.$gnu_arch.tar.xz" ;;
    *) echo "${name}_${version}_${os}_$go_arch.zip" ;;
  esac
}

# fetch FILE: writes one file of the release to stdout.
fetch() {
  curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 "$release/$1" ||
    die "cannot download $release/$1; put $name $oldest or later on PATH, or install micromamba"
}

checksums() {
  case $name in
    # Its maker publishes no list, so these are pinned.
    shellcheck)
      echo "8c3be12b05d5c177a04c29e3c78ce89ac86f1595681cab149b65b97c4e227198 shellcheck-v0.11.0.linux.x86_64.tar.xz"
      echo "12b331c1d2db6b9eb13cfca64306b1b157a86eb69db83023e261eaa7e7c14588 shellcheck-v0.11.0.linux.aarch64.tar.xz"
      echo "3c89db4edcab7cf1c27bff178882e0f6f27f7afdf54e859fa041fca10febe4c6 shellcheck-v0.11.0.darwin.x86_64.tar.xz"
      echo "56affdd8de5527894dca6dc3d7e0a99a873b0f004d7aabc30ae407d3f48b0a79 shellcheck-v0.11.0.darwin.aarch64.tar.xz"
      ;;
    *) fetch "${name}_${version}_SHA256SUMS" ;;
  esac
}

sha256() {
  if have sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# unpack ARCHIVE: leaves the program in the current directory.
unpack() {
  if [[ $1 == *.tar.xz ]]; then
    tar -xJf "$1" --strip-components 1
  elif have unzip; then
    unzip -q "$1"
  else
    python3 -m zipfile -e "$1" . || die "cannot unpack $1; install unzip"
  fi
}

download() {
  local archive expected actual
  archive=$(archive_name)
  have curl || die "downloading $name needs curl"
  say "installing $release/$archive into $tools/$name"
  mkdir -p "$tools"
  scratch=$(mktemp -d "$tools/download.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT

  expected=$(checksums | awk -v archive="$archive" '$2 == archive { print $1 }')
  [[ -n $expected ]] || die "the release lists no checksum for $archive"
  fetch "$archive" >"$scratch/$archive"
  actual=$(sha256 <"$scratch/$archive")
  [[ $actual == "$expected" ]] || die "$archive has SHA-256 $actual instead of $expected; nothing was installed"

  (cd "$scratch" && unpack "$archive")
  chmod +x "$scratch/$name"
  mkdir -p "${installed%/*}"
  mv -f "$scratch/$name" "$installed"
}

if [[ ${GLEBE_TOOLS_IGNORE_PATH:-0} == 0 ]] && found=$(command -v "$name") && usable "$found"; then
  [[ $found == /* ]] || found=$PWD/$found
  echo "$found"
  exit
fi
if ! usable "$installed"; then
  conda_create "$tools/$name" "$package=$version" || download
  usable "$installed" || die "$installed was installed but does not run"
fi
echo "$installed"
