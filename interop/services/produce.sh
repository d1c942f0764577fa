#!/usr/bin/env bash
# Usage: produce.sh PULSAR_URL
# Sends the messages on standard input with Pulsar's Java client; see Produce.java.
source "$(dirname "$0")/common.sh"
(($# == 1)) || usage
jars=$(classpath pulsar)

exec "${jvm[@]}" -Xmx384m -Dlog4j2.level=OFF -cp "$jars" "$here/Produce.java" "$1"
