#!/usr/bin/env bash
# Usage: postgres.sh DIR PORT
# Runs PostgreSQL with pgvector and logical decoding on loopback; user and
# database "postgres", no password. Installs it with micromamba unless
# POSTGRES_BIN names a directory holding initdb and postgres. Stop with SIGINT.
source "$(dirname "$0")/common.sh"
(($# == 2)) || usage
workdir "$1"

bin=${POSTGRES_BIN:-$dir/install/bin}
if [[ -z ${POSTGRES_BIN:-} && ! -x $bin/postgres ]]; then
	install_postgres
	# A copy in DIR, since "nobody" may not reach the cache.
	micromamba create -q -y -p "$dir/install" --file "$cache/postgres.txt" >&2
fi

# PostgreSQL refuses to run as root; "nobody" must then be able to reach DIR.
as=()
mkdir -p "$dir/data"
if ((EUID == 0)); then
	chown nobody "$dir/data"
	as=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi
cd "$dir"
[[ -f data/PG_VERSION ]] ||
	"${as[@]}" "$bin/initdb" -D "$dir/data" -U postgres -A trust -E UTF8 --no-locale --no-sync >log

announce "postgres://postgres@127.0.0.1:$2/postgres" "$bin/pg_isready" -h 127.0.0.1 -p "$2" -U postgres
exec "${as[@]}" "$bin/postgres" -D "$dir/data" -h 127.0.0.1 -p "$2" -k '' \
	-c wal_level=logical -c timezone=UTC -c fsync=off >>log 2>&1
