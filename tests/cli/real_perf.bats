#!/usr/bin/env bats
# Recordings that the installed perf makes of a program with a thread, a fork and an exec.

load common

setup_file() {
	common_setup
	# Names of its own, since perf record -a also sees any other run of these tests.
	export FAMILY=family$$ COUSIN=cousin$$
	local source=$ROOT/tests/programs/family.c
	cc -O1 -pthread -Wl,--build-id=0x0101010101010101 -o "$FAMILY" "$source"
	cc -O1 -pthread -Wl,--build-id=0x0202020202020202 -o "$COUSIN" "$source"
}

setup() {
	common_setup
	command -v perf >/dev/null || skip "perf is not installed"
}

# record PERF-OPTION...: without the output option, writes perf.data.
record() {
	perf record -q -N --no-bpf-event -F 2000 -e cpu-clock:u "$@" -- \
		"$BATS_FILE_TMPDIR/$FAMILY" "$BATS_FILE_TMPDIR/$COUSIN"
}

cannot() {
	skip "perf record $* does not work here"
}

# as_in_perf [FILTER-OPTION...]: perf.data has perf report's samples in each of the program's
# functions and, without a filter, in all.
as_in_perf() {
	perf report -i perf.data -n --stdio --no-children -g none --sort dso,sym "$@" -t , </dev/null |
		tr -d ' ' | awk -F, '/^[0-9]/ { sub(/^\[.\]/, "", $4); print $3, $4, $2 }' >by_perf
	hsdb ingest "${INPUT:-perf.data}" --tag run --replace "$@"
	hsdb report run --functions --format json -e cpu-clock |
		jq -r '.functions[] | "\(.dso) \(.symbol) \(.samples)"' >by_hsdb
	local ours="^($FAMILY|$COUSIN) (in_|after_)"
	grep -E "$ours" by_perf | sort >expected
	grep -E "$ours" by_hsdb | sort | diff expected -
	(($#)) && return
	[[ $(cut -d' ' -f1,2 expected | xargs) == \
		"$COUSIN after_exec $FAMILY in_child $FAMILY in_parent $FAMILY in_thread" ]]
	diff <(awk '{ n += $NF } END { print n }' by_perf) <(awk '{ n += $NF } END { print n }' by_hsdb)
}

@test "a plain recording, with and without filters" {
	record || cannot
	as_in_perf
	as_in_perf --comms "$COUSIN"
	[[ $(cut -d' ' -f2 expected) == after_exec ]]
	as_in_perf --time 0%-30%,60%-100%
	[[ -s expected ]]
}

@test "a compressed recording" {
	record -z || cannot -z
	as_in_perf
}

@test "a piped recording" {
	record -o - >perf.data || cannot -o -
	INPUT=- as_in_perf < <(cat perf.data)
}

@test "a piped recording, which has no build ids, gets the running kernel's names" {
	perf record -q --no-bpf-event -e cpu-clock:k -o - -- dd if=/dev/urandom of=/dev/null bs=1M count=30 \
		>perf.data || cannot of the kernel
	local hottest
	hottest=$(perf report -i perf.data -n --stdio --sort sym </dev/null | awk '$3 == "[k]" {print $2, $4; exit}')
	[[ $hottest == [0-9]*\ [a-zA-Z_]* ]] || skip "perf cannot name the kernel's functions here"
	hsdb report perf.data --functions --format json | jq -r '.functions[] | "\(.samples) \(.symbol)"' >by_hsdb
	grep -qxF "$hottest" by_hsdb
}

@test "a directory" {
	record --threads || cannot --threads
	[[ -d perf.data ]]
	as_in_perf
}

@test "call graphs" {
	record -g || cannot -g
	as_in_perf
}

@test "build ids in the mappings" {
	record --buildid-mmap || cannot --buildid-mmap
	as_in_perf
}

@test "the whole system" {
	record -a || cannot -a
	as_in_perf --comms "$FAMILY,$COUSIN"
	[[ $(wc -l <expected) == 4 ]]
}
