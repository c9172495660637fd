#!/usr/bin/env bash
# Runs a real SeaweedFS for tests, on loopback, with the bucket `estate` and the keys `glebe` and `s3-s3cret`. It prints
# its S3 address when it is ready, and ends when its standard input closes.
#
# Usage: s3-sandbox.sh DIR WEED PORT...   (eight free ports)
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# == 10)) || die "usage: $0 DIR WEED PORT..."
cd "$1"
weed=$2
shift 2
echo '{"identities": [{"name": "glebe", "credentials": [{"accessKey": "glebe", "secretKey": "s3-s3cret"}], "actions": ["Admin"]}]}' >s3.json
"$weed" server -dir . -ip 127.0.0.1 -master.peers none -master.telemetry=false -master.volumeSizeLimitMB 64 \
  -s3 -s3.config s3.json -s3.port.iceberg 0 -s3.localSocket "$PWD/s3.sock" -filer.localSocket "$PWD/filer.sock" \
  -s3.port "$1" -s3.port.grpc "$2" -master.port "$3" -master.port.grpc "$4" \
  -volume.port "$5" -volume.port.grpc "$6" -filer.port "$7" -filer.port.grpc "$8" >log 2>&1 </dev/null &
server=$!
trap 'kill -KILL "$server"' EXIT

url=http://127.0.0.1:$1
put() {
  curl --silent --fail --noproxy '*' --max-time 20 --aws-sigv4 aws:amz:us-east-1:s3 --user glebe:s3-s3cret \
    --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request PUT --data "$2" "$url/$1" >/dev/null
}
until { put estate '' || true; } && put estate/ready yes; do
  if ! kill -0 "$server" 2>/dev/null || ((SECONDS > 120)); then die "SeaweedFS does not start: $(tail log)"; fi
  sleep 0.2
done
echo "$url"
cat >/dev/null
