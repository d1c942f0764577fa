# Sourced by interop/run, bench/run and .ci/run. What it installs goes under .tools/, which git ignores.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools
export PATH=$tools/venv/bin:$tools/bin:$PATH:$tools/minio/bin
export AWS_EC2_METADATA_DISABLED=true

# need PROGRAM...: stop unless each is on the PATH.
need() {
	local program
	for program; do
		if ! command -v "$program" >/dev/null; then
			echo "$0: $program is not on the PATH; this needs Go, Python 3.11 or later, a JDK 17 and Maven" >&2
			exit 1
		fi
	done
}

# install_python FILE [FOLDER]: put a requirements file's packages in a virtual environment, by default the shared one.
install_python() {
	need python3
	local venv=${2:-$tools/venv}
	[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
	"$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --requirement "$1"
}

# install_minio: take MinIO from conda-forge, unless the PATH has one.
install_minio() {
	! command -v minio >/dev/null || return 0
	if ! command -v micromamba >/dev/null; then
		echo "$0: the S3 tests need MinIO; put minio on the PATH, or micromamba, which then installs conda-forge's minio-server" >&2
		exit 1
	fi
	micromamba create --quiet --yes --prefix "$tools/minio" --channel conda-forge minio-server
}

# build_parka: build this checkout and name the binary in PARKA, unless that names one already.
build_parka() {
	[[ -z ${PARKA:-} ]] || return 0
	need go
	export PARKA=$tools/bin/parka
	CGO_ENABLED=0 go build -C "$root" -o "$PARKA" ./cmd/parka
}
