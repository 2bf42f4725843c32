#!/usr/bin/env bats
# report --callers, and the exports that hold the same stacks, as their consumers read them.
#
#   stack                        old   new
#   main parse                   100   100    in the new release, parse is called scan,
#   main parse skip (inlined)    200   200    and all lines stand three further down
#   main parse leaf              300   500
#   main walk walk               150   150
#   main walk walk walk leaf     250   250
# shellcheck disable=SC2154 # bats sets $stderr

load common

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

# address_of FUNCTION PATTERN [LINES]: of the instruction that matches, or of one so many after it.
address_of() {
	objdump -d --no-show-raw-insn --disassemble="$1" calls | grep -A"${3:-0}" -m1 -E "$2" |
		awk 'END { sub(":", "", $1); print "calls:0x" $1 }'
}

return_to() { # CALLER CALLEE
	address_of "$1" "call.*<$2>" 1
}

make_release() { # FOLDER PARSER BLANK-LINES LEAF-SAMPLES
	mkdir "$1" && cd "$1" || return
	head -c "$3" /dev/zero | tr '\0' '\n' >calls.c
	cat >>calls.c <<-EOF
		static inline __attribute__((always_inline)) void skip(void) { asm("clc"); }
		void leaf(void) { asm("stc"); }
		void $2(void)
		{
			asm("cmc");
			skip();
			leaf();
		}
		void walk(int n) { asm("cld"); if (n) walk(n - 1); leaf(); }
		int main(void) { $2(); walk(2); }
	EOF
	gcc -O0 -g -fno-omit-frame-pointer -o calls calls.c
	local parser again walker
	parser=$(return_to main "$2") again=$(return_to walk walk) walker=$(return_to main walk)
	cat >script <<-EOF
		event cpu-clock type=1 branches=none callchain
		elf $PWD/calls
		sample $(address_of "$2" '\scmc') repeat=100 callers=$parser
		sample $(address_of "$2" '\sclc') repeat=200 callers=$parser
		sample $(address_of leaf '\sstc') repeat=$4 callers=$(return_to "$2" leaf),$parser
		sample $(address_of walk '\scld') repeat=150 callers=$again,$walker
		sample $(address_of leaf '\sstc') repeat=250 callers=$(return_to walk leaf),$again,$again,$walker
	EOF
	mkperf run.data <script
	cd ..
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || return 0
	common_setup
	make_release old parse 0 300
	make_release new scan 3 500
	hsdb ingest old/run.data --tag v1
	hsdb ingest new/run.data --tag v2
}

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 code"
	common_setup
	export HSDB_DB=$BATS_FILE_TMPDIR/.hsdb
	ln -s "$BATS_FILE_TMPDIR"/{old,new} .
}

# pprof's table as "NAME FLAT% CUM%", by name.
pprof_top() {
	go tool pprof -top -nodefraction=0 "$@" |
		awk 'rows { name = $6; for (i = 7; i <= NF; i++) name = name " " $i; sub("/.*/", "", name)
			print name, $2 + 0, $5 + 0 } /flat%/ { rows = 1 }' | LC_ALL=C sort
}

@test "report --callers has own and inclusive hits, and counts a recursive stack once" {
	hsdb report v1 --callers --format json >report.json
	holds '.caller_source == "frame_pointers" and [.functions[] | [.function, .samples, .own, .inclusive]] ==
		[["main", 0, 0, 100], ["parse", 100, 10, 60], ["leaf", 550, 55, 55], ["walk", 150, 15, 40], ["skip", 200, 20, 20]]' <report.json
	holds '.functions[1] | .line == 3 and [.callees[] | [.function, .hits, .inlined]] == [["leaf", 30, false], ["skip", 20, true]]' <report.json
	holds '[.functions[3].callers[] | [.function, .hits]] | sort == [["main", 40], ["walk", 40]]' <report.json
}

@test "report --callers in text and CSV, where a name chooses rows and leaves their figures" {
	run -0 --separate-stderr hsdb report v1 --callers -S parse
	contains "$output" '
Inclusive     Own  Function   Source:Line  Shared Object
   60.00%  10.00%  parse      calls.c:3    calls
   60.00%            <- main
   30.00%            -> leaf
   20.00%            -> skip  (inlined)'
	run -0 --separate-stderr hsdb report v1 --callers -S main --format csv
	[[ ${lines[1]} == main,calls.c,*,10,calls,0,0.000000,100.000000,,'"parse 60.000000;walk 40.000000"' ]]
}

@test "folded stacks have inlined frames and callers, with their events" {
	[[ $(hsdb export v1 --to folded | LC_ALL=C sort) == 'main;parse 100000
main;parse;leaf 300000
main;parse;skip 200000
main;walk;walk 150000
main;walk;walk;walk;leaf 250000' ]]
}

@test "the difference of two runs follows a rename" {
	[[ $(hsdb export v1 v2 --to folded --scale none | LC_ALL=C sort) == 'main;scan 100000 100000
main;scan;leaf 300000 500000
main;scan;skip 200000 200000
main;walk;walk 150000 150000
main;walk;walk;walk;leaf 250000 250000' ]]
	run -0 --separate-stderr hsdb export v1 v2 --to folded --scale total
	contains "$output" 'main;walk;walk 150000 125000'
	contains "$stderr" 'v2 is scaled by 0.833'
}

@test "flamegraph.pl draws a run and a difference" {
	[[ -f $FLAMEGRAPH ]] || skip 'flamegraph.pl is not installed'
	contains "$(hsdb export v1 --to folded | perl $FLAMEGRAPH)" 'parse (600,000 samples, 60.00%)'
	contains "$(hsdb export v1 v2 --to folded --scale none | perl $FLAMEGRAPH)" \
		'leaf (500,000 samples, 41.67%; +16.67%)'
}

@test "pprof shows the same figures, and of a difference only the lines that grew" {
	command -v go >/dev/null || skip 'go is not installed'
	hsdb export v1 --to pprof -o v1.pb.gz
	[[ $(pprof_top v1.pb.gz) == 'leaf 55 55
main 0 100
parse 10 60
skip (inline) 20 20
walk 15 40' ]]
	hsdb export v1 v2 --to pprof --scale none >change.pb.gz
	[[ $(pprof_top -lines change.pb.gz | grep -v ' 0 0$') == 'leaf calls.c:5 20 20
main calls.c:13 0 20
scan calls.c:10 0 20' ]]
}

@test "a recording without callers gives inlined frames alone, and says so" {
	sed 's/ callchain//; s/ callers=.*//' old/script | mkperf flat.data
	run -0 --separate-stderr hsdb export flat.data --to folded
	[[ $(LC_ALL=C sort <<<"$output") == $'leaf 550000\nparse 100000\nparse;skip 200000\nwalk 150000' ]]
	contains "$stderr" 'flat.data: no call stacks were recorded'
}

@test "a name cannot end a frame or pass for a count, and -d chooses modules" {
	printf '%s\n' 'event cycles branches=none' 'mmap 0x1000 0x1000 0 /gone/a;b' 'sample 0x1010 repeat=3' \
		'mmap 0x3000 0x1000 0 /gone/other' 'sample 0x3010' | mkperf odd.data
	[[ $(hsdb export odd.data --to folded -d 'a;b') == '[a:b] 3000' ]]
	objcopy --strip-debug --redefine-sym 'leaf=leaf 12' old/calls renamed
	printf '%s\n' 'event cycles branches=none' "elf $PWD/renamed" "$(grep -m1 repeat=300 old/script | sed 's/calls:/renamed:/; s/ callers=.*//')" |
		mkperf renamed.data
	[[ $(hsdb export renamed.data --to folded) == 'leaf_12 300000' ]]
}

@test "export refuses what it cannot do, and a failed write leaves the earlier file" {
	refuses 'give --to pprof|folded' hsdb export v1
	refuses "'svg' is not known" hsdb export v1 --to svg
	refuses 'applies only to a difference' hsdb export v1 --to folded --scale none
	refuses 'name a file that can be written' hsdb export v1 --to folded -o missing/file
	echo earlier >kept
	run -2 bash -c 'ulimit -f 0; hsdb export v1 --to folded -o kept'
	[[ $(<kept) == earlier ]]
}

@test "only clickhouse takes any number of runs, and it takes them whole" {
	refuses '0 runs are named; give one, or two' hsdb export --to folded
	refuses '3 runs are named' hsdb export a b c --to folded
	refuses '--where: chooses among many runs' hsdb export a --to folded --where k=v
	refuses '--dsos: a fleet holds whole runs' hsdb export --to clickhouse -d libc.so.6
	refuses '--scale: a fleet holds no difference' hsdb export a b --to clickhouse --scale none
}
