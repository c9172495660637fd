#!/usr/bin/env bash
# Fails if a file holds a private key, a known service's token or a URL with a password.
#
# Usage: secrets.sh [FOLDER]
# A made-up password is `s3cret`, or its line carries the comment `pragma: allowlist secret`.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

venv=$("$root/scripts/venv.sh")
cd "${1:-$root}"
# These three guess from names and randomness, and tests are full of made-up passwords and ids.
guesses=(--disable-plugin={KeywordDetector,Base64HighEntropyString,HexHighEntropyString})
files() {
  git ls-files -z --cached --others --exclude-standard 2>/dev/null ||
    find . -type d \( -name target -o -name .tools \) -prune -o -type f -print0
}
files | xargs -0 "$venv/bin/detect-secrets-hook" --no-verify "${guesses[@]}" --exclude-secrets '^(s3cret|password|guest)$' -- ||
  die "take the secret out, or mark a made-up one"
