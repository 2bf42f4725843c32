#!/usr/bin/env bats
# Recordings and lists of the kinds that other readers of perf.data have misread.

load common
load paths

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
	common_setup
	cc -nostdlib -static -Wl,--build-id -o labelled "$ROOT/tests/programs/cuts.S"
	objcopy --wildcard --strip-symbol='at_*' labelled cuts
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/{labelled,cuts} .
	ELF="elf labelled as=$PWD/cuts"
	LOOP='sample at_head at_back>at_head,times=3'
}

# The one chain of run.data is that of $LOOP, and nothing is warned of.
has_the_loop() {
	diff <(labelled_paths labelled 'at_head at_back') <(paths run.data)
}

# samples [OPTION...]: each function of run.data and its samples. Warnings fail it.
samples() {
	hsdb report run.data --functions --format json "$@" 2>&1 |
		jq -r '[.functions[] | "\(.symbol)=\(.samples)"] | join(" ")'
}

# Three functions of 2 MiB each, the first at 0x400000 and at offset 0x200000 in the file.
build_wide() {
	printf '.globl %s; %s: .fill 0x200000, 1, 0x90\n' one one two two three three |
		cc -x assembler -nostdlib -static -o wide - \
			-Wl,-e,one,--build-id=none,-Ttext=0x400000,-z,max-page-size=0x200000,-z,noexecstack
	[[ $(readelf -lW wide | awk '$1 == "LOAD" && / E / { print $2 }') == 0x200000 ]]
}

@test "two mappings of one file both count, and so does text on huge pages between them" {
	build_wide
	for between in '' 'mmap 0x600000 0x200000 0 //anon'; do
		mkperf run.data <<-END
			mmap 0x400000 0x200000 0x200000 $PWD/wide
			$between
			mmap 0x800000 0x200000 0x600000 $PWD/wide
			sample 0x400010 repeat=3
			sample 0x800010 repeat=2
			${between:+sample 0x600010}
		END
		[[ $(samples) == "one=3 three=2${between:+ two=1}" ]]
	done
}

@test "a damaged table of build ids costs one warning and no sample" {
	printf '%s\n' "$ELF" "$LOOP" | mkperf run.data
	# The path is last in the table, where the entry's size is 30 bytes before it.
	path=$(grep -boaF "$PWD/cuts" run.data | tail -n 1)
	printf '\377\377' | dd of=run.data bs=1 seek=$((${path%%:*} - 30)) conv=notrunc status=none
	hsdb report run.data --format json 2>warnings | holds '[.chains[].count] == [2]'
	[[ $(wc -l <warnings) == 1 ]]
	contains "$(<warnings)" 'build id'
}

@test "a kernel address in a user's stack costs one range" {
	printf '%s\n' "$ELF" "$LOOP 0xffffffff81000100>at_rare at_back>at_head" | mkperf run.data
	has_the_loop
	run -0 hsdb ingest run.data --tag t
	contains "$output" 'dropped: 1 ranges with an end in no mapped file'
}

@test "new flag bits, unknown records, and registers and a stack after the branches change nothing" {
	# The type is "conditional", the path the right one, and bits 26 to 32 are all set.
	printf '%s\n' "$ELF" "$LOOP,type=1,spec=3,flags=0x1fc000000" | mkperf run.data
	has_the_loop
	printf '%s\n' "$ELF" 'record 55' "$LOOP" 'record 9999' | mkperf run.data
	has_the_loop
	printf '%s\n' 'event cycles dwarf' "$ELF" "$LOOP" | mkperf run.data
	has_the_loop
}

@test "a forked child has its parent's mappings, and a synthesized one its own" {
	printf '%s\n' "$ELF" 'fork 200' "$LOOP" | mkperf run.data
	has_the_loop
	printf 'time 0\n%s\n' 'mmap 0x400000 0x10000 0 /gone/parent' 'fork 200 synthesized' 'comm child' \
		"$ELF" >script
	printf '%s\n' 'time 1000' "$LOOP" | cat script - | mkperf run.data
	has_the_loop
}

@test "periods that no sum can hold are refused" {
	printf '%s\n' "$ELF" "$LOOP period=0x8000000000000000 repeat=2" | mkperf run.data
	refuses 'periods add up to 2^60' hsdb ingest run.data --tag t
}

@test "lists are read with a byte order mark, any line ends and trailing spaces" {
	mkperf run.data <<-END
		comm app
		kernel 0xffffffff9a000000 0x1000000
		mmap 0x7000000 0x1000 0 //anon
		sample 0xffffffff9a000110 repeat=3
		sample 0x7000010 repeat=2
		sample 0x7000100
	END
	for end in '\n' '\r\n' '\r'; do
		printf '%b' '\xef\xbb\xbf' "ffffffff81000000 T _text $end" "ffffffff81000100 T schedule$end" >kallsyms
		printf '%b' '\xef\xbb\xbf' "7000000 100 first one $end" "7000100 20 second$end" >perf-100.map
		printf '%b' '\xef\xbb\xbf' "app$end" "other$end" >comms
		[[ $(samples --kallsyms kallsyms --binary perf-100.map --comms file://comms) == \
			'schedule=3 first one=2 second=1' ]]
	done
}

# build_loops FILE NOPS: 60 loops, each in a function of 16 bytes. The last has this many nops.
build_loops() {
	for i in $(seq 60); do
		echo ".balign 16; .globl f$i; f$i: .fill $((i == 60 ? $2 : 2)), 1, 0x90; jne f$i; ret"
	done | cc -x assembler -nostdlib -static -Wl,-e,f1,--build-id=none,-z,noexecstack -o "$1" -
}

# record_loops LINE...: a sample in each loop, and then these.
record_loops() {
	{
		echo 'elf loops'
		for i in $(seq 60); do echo "sample f$i f$i+2>f$i,times=16"; done
		printf '%s\n' "$@"
	} | mkperf run.data
}

@test "without a build id, one edited function shows up a wrong binary" {
	build_loops loops 2
	record_loops 'sample f60 repeat=19 f60+2>f60,times=16'
	[[ $(samples) == *f60=20* ]]
	build_loops loops 3
	run -0 hsdb ingest run.data --tag t
	contains "$output" 'is not the build that ran: the recorded branches in f60 do not match'
	hsdb report t --functions --format json | holds '[.functions[].symbol] == ["[unknown]"]'
}

@test "a patch, a restarted instruction or entries from before an exec do not discredit the right one" {
	build_loops loops 2
	record_loops 'sample f1 repeat=50 f1>f2' 'sample f3 repeat=50 f3+1>f3+1' 'sample f4 f5+1>f5 f5>f5+1'
	[[ $(samples) == *f60=1* ]]
}
