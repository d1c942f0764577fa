# Shared by the start scripts; source it, do not run it.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${PARKA_SERVICES_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parka-services}
# These JVMs live for minutes, so favour start-up time and a small footprint.
jvm=(java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -Duser.timezone=UTC)

# usage prints the calling script's header comment and exits.
usage() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
	exit 2
}

# workdir DIR creates DIR and sets $dir to its absolute path.
workdir() {
	mkdir -p "$1"
	dir=$(cd "$1" && pwd)
}

# classpath NAME prints the jars of poms/NAME.xml, resolving them on first use.
classpath() {
	local pom=$here/poms/$1.xml list
	list=$cache/$1-$(cksum <"$pom" | cut -d' ' -f1).classpath
	if [[ ! -s $list ]]; then
		mkdir -p "$cache"
		mvn -B -q -f "$pom" dependency:build-classpath -Dmdep.includeScope=runtime -Dmdep.outputFile="$list.$$" >&2 || return
		mv "$list.$$" "$list"
		echo >&2 # Maven leaves its last line open.
	fi
	cat "$list"
}

registry_version=2.3.1.Final
registry=$cache/apicurio-$registry_version

install_registry() {
	[[ ! -d $registry ]] || return 0
	mvn -B -q dependency:copy -Dartifact="io.apicurio:apicurio-registry-app:$registry_version:tar.gz:all" -DoutputDirectory="$registry.$$" >&2
	tar -xzf "$registry.$$"/*.tar.gz -C "$registry.$$"
	rm "$registry.$$"/*.tar.gz
	mv "$registry.$$" "$registry"
	echo >&2 # Maven leaves its last line open.
}

install_moto() {
	[[ ! -f $cache/moto/installed ]] || return 0
	python3 -m venv "$cache/moto"
	"$cache/moto/bin/pip" -q install --no-compile --disable-pip-version-check 'moto[glue]==5.2.*' flask flask-cors >&2
	touch "$cache/moto/installed"
}

# install_postgres downloads the packages and lists them, so that a further copy is only linked.
install_postgres() {
	[[ -z ${POSTGRES_BIN:-} && ! -s $cache/postgres.txt ]] || return 0
	command -v micromamba >/dev/null || {
		echo "PostgreSQL comes from conda-forge: put micromamba on the PATH, or name a folder that has initdb in POSTGRES_BIN" >&2
		return 1
	}
	micromamba create -q -y -p "$cache/postgres" -c conda-forge postgresql=18 pgvector >&2
	micromamba env export -p "$cache/postgres" --explicit >"$cache/postgres.$$"
	mv "$cache/postgres.$$" "$cache/postgres.txt"
}

# announce ADDRESS CHECK... prints "ready ADDRESS" once CHECK succeeds, or
# "failed" if the service exits first. It polls in the background so that the
# script can exec the service, which then keeps the script's pid.
announce() {
	local address=$1 service=$$
	shift
	( (
		until "$@" >/dev/null 2>&1; do
			kill -0 "$service" 2>/dev/null || { echo "failed: see $dir/log"; exit; }
			sleep 0.3
		done
		echo "ready $address"
	) & )
}
