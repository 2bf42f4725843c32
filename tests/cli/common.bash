# What every bats file needs: hsdb and the test tools on PATH, and an empty folder to work in.
# Load it with `load common`, and call common_setup from setup() or setup_file().

bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}

common_setup() {
	local dir=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}
	export ROOT BUILD PATH=$BUILD:$BUILD/tests/tools:$PATH HOME=$dir
	unset HSDB_DB NO_COLOR PAGER COLUMNS XDG_CACHE_HOME DEBUGINFOD_CACHE_PATH DEBUGINFOD_URLS
	cd "$dir" || return
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || {
		printf 'expected to find: %s\nin: %s\n' "$2" "$1" >&2
		return 1
	}
}

# holds FILTER [JQ-OPTION...]: the JSON on standard input satisfies the jq filter, in which
# near(VALUE; TOLERANCE) compares numbers.
holds() {
	local json
	json=$(cat)
	if [[ -z $json ]] ||
		! jq -e "${@:2}" "def near(v; t): (. - v | fabs) <= t; $1" <<<"$json" >/dev/null; then
		printf 'does not hold: %s\nin: %.3000s\n' "$1" "$json" >&2
		return 1
	fi
}

# refuses PART COMMAND...: exit status 2, nothing on stdout, and one error line that has PART.
refuses() {
	local out code=0 errors=$BATS_TEST_TMPDIR/refusal
	out=$("${@:2}" 2>"$errors") || code=$?
	cat "$errors" >&2
	[[ $code == 2 && -z $out && $(grep -cv '^hsdb: warning: ' "$errors") == 1 ]] &&
		contains "$(grep -v '^hsdb: warning: ' "$errors")" "$1"
}

on_one_processor() { # COMMAND...
	taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" "$@"
}
