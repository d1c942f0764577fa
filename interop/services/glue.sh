#!/usr/bin/env bash
# Usage: glue.sh DIR PORT
# Runs moto, an in-memory imitation of AWS Glue (and S3), on loopback.
source "$(dirname "$0")/common.sh"
(($# == 2)) || usage
workdir "$1"
install_moto

export AWS_EC2_METADATA_DISABLED=true
announce "http://127.0.0.1:$2" curl -fsS --noproxy '*' "http://127.0.0.1:$2/moto-api/"
exec "$cache/moto/bin/moto_server" -H 127.0.0.1 -p "$2" >"$dir/log" 2>&1
