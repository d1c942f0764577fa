#!/usr/bin/env bash
# Usage: registry.sh DIR PORT
# Runs Apicurio Registry (in memory) on loopback. The printed URL speaks
# Confluent's schema registry API.
source "$(dirname "$0")/common.sh"
(($# == 2)) || usage
workdir "$1"
install_registry

cd "$dir"
url=http://127.0.0.1:$2/apis/ccompat/v6
announce "$url" curl -fsS --noproxy '*' "$url/subjects"
exec "${jvm[@]}" -Xmx384m -Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port="$2" \
	-Dregistry.auth.enabled=false -Dregistry.enable.sentry=false \
	-jar "$registry/apicurio-registry-app-$registry_version-runner.jar" >log 2>&1
