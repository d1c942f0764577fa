#!/usr/bin/env bash
# Usage: install.sh
# Downloads what the servers need, which each would otherwise do when it first starts.
source "$(dirname "$0")/common.sh"

install_moto &
jobs=($!)
install_postgres &
jobs+=($!)
for name in kafka connect pulsar; do
	classpath "$name" >/dev/null
done
install_registry
for job in "${jobs[@]}"; do
	wait "$job"
done
