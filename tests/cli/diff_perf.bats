#!/usr/bin/env bats
# hsdb diff by function against the installed perf, on real cpu-clock recordings.

load common

setup_file() {
	common_setup
	cc -O1 -g -o work "$ROOT/tests/programs/diff_work.c"
	cp work twin
	record() {
		perf record -q -N --no-bpf-event -e cpu-clock:u -F 2000 -o "$@" >/dev/null 2>&1
	}
	record a.data ./work 50 30 10 20 0 0 || return 0
	record b.data ./work 20 60 10 0 30 0
	record c.data ./work 40 10 70 0 10 20
	record both.data sh -c './work 30 10 0 0 0 0; ./twin 10 30 0 0 0 0'
	touch recorded
}

setup() {
	common_setup
	[[ -e $BATS_FILE_TMPDIR/recorded ]] || skip "perf cannot record here"
	cd "$BATS_FILE_TMPDIR" || return
}

# The rows of the program's own functions, unpadded, less the VERDICTS fields at their end.
own_rows() { # VERDICTS
	sed -E 's/ *@ */@/g; s/^ +//; s/ +$//' | sed -E "s/(@[^@]*){$1}\$//" |
		grep -E '(^|@)(\[\.\] spin_[a-z]+|diff_work\.c:[0-9]+|work|twin)$' |
		grep -vE '@\[\.\] [^s@][^@]*@' | sort
}

same_as_perf() { # LATER-RUNS ARGUMENT...
	local dir=$BATS_TEST_TMPDIR
	perf diff -q -t @ "${@:2}" | own_rows 0 >"$dir/perf"
	hsdb diff -q -t @ "${@:2}" | own_rows "$1" >"$dir/hsdb"
	[[ -s $dir/perf ]] && diff "$dir/perf" "$dir/hsdb"
}

@test "each method gives perf's figures, formulas and periods, for two and three files" {
	for method in delta delta-abs ratio wdiff:2,3; do
		same_as_perf 1 -c $method -p -F a.data b.data
		same_as_perf 2 -c $method -p -F a.data b.data c.data
	done
}

@test "so do the other sort keys" {
	same_as_perf 1 -s symbol a.data b.data
	same_as_perf 2 -s dso a.data b.data c.data
	same_as_perf 1 -s symbol,dso -S spin_one,spin_two a.data b.data
	same_as_perf 1 -s srcline -d work -S spin_three a.data b.data
}

@test "and the filters, with absolute and relative shares" {
	same_as_perf 1 -S spin_one,spin_four a.data b.data
	same_as_perf 1 -S spin_one,spin_four --percentage relative -F a.data b.data
	same_as_perf 2 -d work,twin --percentage relative a.data b.data c.data
	same_as_perf 1 -C twin both.data both.data
	# Only the two programs: perf can leave out a stray sample in a library that both have.
	same_as_perf 1 -C twin -d work,twin --percentage relative both.data both.data
}

@test "rows are in perf's order for each column" {
	local symbols=spin_one,spin_two,spin_three
	for options in '-o 0' '-o 1' '-o 2' '-c delta' '-c ratio -o 2' '-c wdiff:1,2'; do
		# Rows that tie may swap, so compare the column that is sorted by.
		local field=2
		[[ $options != *'-o '* ]] || field=$((${options##* } + 1))
		# shellcheck disable=SC2086
		set -- -q -t @ -S $symbols $options a.data b.data c.data
		run -0 hsdb diff "$@"
		[[ ${#lines[@]} == 3 ]]
		diff <(perf diff "$@" | grep spin_ | cut -d@ -f$field | tr -d ' +-') \
			<(cut -d@ -f$field <<<"$output" | tr -d ' +-')
	done
}
