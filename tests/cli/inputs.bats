#!/usr/bin/env bats
# What ingest makes of each container, of filters, and of input that is cut, damaged or foreign.

load common

setup() {
	common_setup
}

# Samples: 1 by make, 20 by cc1, 300 by a thread of make. Each has two stack entries.
build_run() { # MKPERF-ARGUMENT...
	mkperf "$@" <<-EOF
		event cycles:u
		comm make exec
		mmap 0x1000 0x1000 0 /no/such/make
		time 2000000000
		sample 0x1010 0x1020>0x1000,times=2
		fork 200
		comm cc1 exec
		mmap 0x1000 0x1000 0 /no/such/cc1
		cpu 1
		time 3000000000
		sample 0x1010 repeat=20 0x1020>0x1000,times=2
		task 100
		fork 100 101
		cpu 3
		time 4000000000
		sample 0x1010 repeat=300 0x1020>0x1000,times=2
	EOF
}

# samples_of INGEST-ARGUMENT...
samples_of() {
	hsdb ingest --tag run --replace "$@" >&2 && hsdb list --format json | jq '.runs[0].samples'
}

report_of() { # RECORDING
	hsdb ingest --tag run --replace "$1" >&2 && hsdb report run --functions --format json &&
		hsdb report run --format json
}

@test "every container gives the same report, from a path and from a pipe" {
	build_run plain.data
	report_of plain.data >expected
	hsdb list --format json | holds '.runs[0] | .samples == 321 and .branches == 642'
	hsdb report run --functions --format json |
		holds '[.functions[] | [.dso, .samples]] == [["make", 301], ["cc1", 20]]'

	for form in --pipe --zstd '--pipe --zstd2' '--no-rounds --shuffle=5' '--threads --zstd'; do
		rm -rf other.data
		read -ra options <<<"$form"
		build_run "${options[@]}" other.data
		report_of other.data | diff expected -
		[[ -d other.data ]] || report_of - < <(cat other.data) | diff expected -
	done
	report_of - <plain.data | diff expected -
}

@test "filters select what they do in perf" {
	build_run run.data
	[[ $(samples_of run.data --comms cc1) == 20 ]]
	[[ $(samples_of run.data --comms make) == 301 ]]
	[[ $(samples_of run.data --pid 100) == 301 ]]
	[[ $(samples_of run.data --tid 100,200) == 21 ]]
	[[ $(samples_of run.data --cpu 1-3) == 320 ]]
	[[ $(samples_of run.data --time 1.5,3.000004) == 6 ]]
	[[ $(samples_of run.data --time 0%-75%) == 21 ]]
	refuses "--cpu: cannot use 'all'" hsdb ingest run.data --tag bad --cpu all
	refuses "run.data" hsdb ingest run.data --tag bad --comms nobody
}

@test "a file that is no recording gets one message that says what it is" {
	build_run run.data
	: >empty
	gzip -c run.data >run.gz
	echo '      make   100  2.000000:  1000 cycles:u:  1010' >script.txt
	{ printf 2ELIFREP && tail -c +9 run.data; } >swapped
	head -c 50 run.data >stub
	mkdir folder
	refuses 'missing: No such file' hsdb ingest missing --tag t
	refuses 'empty: is empty' hsdb ingest empty --tag t
	refuses 'standard input: is empty' hsdb ingest - --tag t </dev/null
	refuses 'run.gz: is compressed with gzip' hsdb ingest run.gz --tag t
	refuses 'script.txt: is text' hsdb ingest script.txt --tag t
	refuses 'swapped: is a big-endian recording' hsdb ingest swapped --tag t
	refuses 'is an ELF file' hsdb ingest "$BUILD/hsdb" --tag t
	refuses 'stub: cut short inside its header' hsdb ingest stub --tag t
	refuses 'folder: is a directory' hsdb ingest folder --tag t
	[[ ! -e .hsdb/data.mdb ]]
	[[ $(gzip -dc run.gz | samples_of -) == 321 ]]
}

@test "a terminal is not waited on" {
	command -v script >/dev/null || skip "script is not installed"
	script -qec true /dev/null </dev/null || skip "there are no terminals here"
	run -2 script -qec 'hsdb ingest - --tag t' /dev/null </dev/null
	contains "$output" 'standard input: is a terminal'
}

# Where the data ends, from the header.
data_end() { # RECORDING
	od -An -tu8 -j40 -N16 "$1" | awk '{ print $1 + $2 }'
}

@test "a cut or killed recording keeps its whole records" {
	build_run run.data
	# A sample has 112 bytes.
	head -c $(($(data_end run.data) - 113)) run.data >cut.data
	run -0 --separate-stderr samples_of cut.data
	[[ $output == 319 ]]
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" 'warning: cut.data: cut short: 113 of its'

	build_run --killed killed.data
	run -0 --separate-stderr samples_of killed.data
	[[ $output == 321 ]]
	contains "$stderr" 'warning: killed.data: was never finished'
}

@test "damage is an error with its offset, and the remedy works" {
	build_run run.data
	hsdb ingest run.data --tag sound
	before=$(cksum .hsdb/data.mdb)
	offset=$(($(data_end run.data) - 10 * 112))
	dd if=/dev/zero of=run.data bs=1 seek="$offset" count=8 conv=notrunc status=none
	refuses "run.data: damaged at offset $offset:" hsdb ingest run.data --tag damaged
	[[ $(cksum .hsdb/data.mdb) == "$before" ]]
	head -c "$offset" run.data | hsdb ingest - --tag rescued
	hsdb list --format json | holds '.runs[1].samples == 311'
}

@test "only the file format is copied out of a pipe, and the copy does not stay" {
	build_run file.data
	build_run --pipe pipe.data
	mkdir spool
	[[ $(TMPDIR=$PWD/spool samples_of - < <(cat file.data)) == 321 && -z $(ls -A spool) ]]
	refuses 'set TMPDIR' env TMPDIR=missing hsdb ingest - --tag t < <(cat file.data)
	refuses 'File too large; set TMPDIR' \
		bash -c 'trap "" XFSZ && ulimit -f 8 && exec hsdb ingest - --tag t' < <(cat file.data)
	[[ $(TMPDIR=missing samples_of - < <(cat pipe.data)) == 321 ]]
}

@test "check-recordings tells right counts from wrong ones" {
	build_run run.data
	printf 'file\tsamples\tbranches\nrun.data\t321\t642\n' >expected.tsv
	run -0 "$ROOT/tests/check-recordings" hsdb .
	printf 'run.data\t321\t641\n' >>expected.tsv
	run -1 "$ROOT/tests/check-recordings" hsdb .
	contains "$output" '1 passed, 1 failed'
}
