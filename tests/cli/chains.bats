#!/usr/bin/env bats
# How stacks are cut into chains, what is dropped, and what a chain's id is.
# shellcheck disable=SC2016 # the dollars are jq's

load common
load paths

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
	common_setup
	export CUTS=$PWD
	cc -nostdlib -static -Wl,--build-id -o labelled "$ROOT/tests/programs/cuts.S"
	objcopy --wildcard --strip-symbol='at_*' labelled cuts
}

setup() {
	common_setup
}

# record IP ENTRY...: one stack, oldest entry first, as run.data. $MAPPING and $EVENT vary it.
record() {
	{
		echo "${EVENT:-}"
		echo "elf $CUTS/labelled ${MAPPING:-as=$CUTS/cuts}"
		echo "sample $1 $(newest_first "${@:2}")"
	} | mkperf run.data
}

# expect_paths PATH...: the chains of run.data, each as the labels of its sites.
expect_paths() {
	diff <(labelled_paths "$CUTS/labelled" "$@") <(paths run.data)
}

@test "a return and a backward jump cut; a call and a forward jump do not" {
	record at_head 'at_restart>_start' 'at_call_leaf>leaf' 'at_leaf_return>at_after_leaf'
	expect_paths '_start at_call_leaf leaf at_leaf_return'
	record at_head 'at_back>at_head' 'at_skip>at_skipped' 'at_back>at_head' 'at_back>at_head'
	expect_paths 'at_head at_skip at_skipped at_back' 'at_head at_back'
}

@test "a tail call to a lower address does not cut, but a jump to the function's cold part does" {
	record at_after_tail 'at_leaf_return>at_after_leaf' 'at_call_tail>tail' 'at_tail_jump>leaf' \
		'at_leaf_return>at_after_tail'
	expect_paths 'at_after_leaf at_call_tail tail at_tail_jump leaf at_leaf_return'
	record at_head 'at_back>at_head' 'at_to_cold>looper.cold' 'at_cold_jump>at_after_cold' 'at_back>at_head'
	expect_paths 'at_head at_to_cold' 'looper.cold at_cold_jump at_after_cold at_back'
}

@test "an indirect jump, a function's call of itself and a system call cut" {
	record at_after_syscall 'at_leaf_return>at_after_tail' 'at_switch>at_case' \
		'at_syscall>0xffffffff81000000' '0xffffffff81000100>at_after_syscall,type=8' 'at_restart>_start'
	expect_paths 'at_after_tail at_switch' 'at_case at_syscall' 'at_after_syscall at_restart'
	record recurse 'at_recurse_call>recurse,times=3'
	expect_paths 'recurse at_recurse_call'
}

@test "a path is cut after its twelfth range" {
	local entries=('at_stair15>stairs') head='' rest=''
	for step in $(seq 14); do
		entries+=("at_stair$step>at_stair$((step + 1))")
		if ((step <= 12)); then head+="at_stair$step at_stair$step "; else rest+="at_stair$step at_stair$step "; fi
	done
	record stairs "${entries[@]}" 'at_stair15>stairs'
	expect_paths "$head" "$rest at_stair15 at_stair15"
}

@test "pieces at the ends of a stack, or with a gap or an interrupt, are no chains" {
	record at_skipped 'at_skip>at_skipped' 'at_back>at_head' 'at_skip>at_skipped'
	expect_paths
	record at_head 'at_back>at_head' '0>0' 'at_back>at_head'
	expect_paths
	record at_head 'at_back>at_head' 'at_rare>0xffffffff81000000' '0xffffffff81000100>at_rare' 'at_back>at_head'
	expect_paths
	run -0 hsdb ingest run.data --tag t
	contains "$output" 'dropped: 1 ranges that end in an interrupt'
	contains "$output" 'dropped: 1 ranges with an end in no mapped file'
}

@test "a range that would run through a return is dropped and counted" {
	record at_head 'at_call_leaf>leaf' 'at_leaf_return>leaf' 'at_back>at_head' 'at_back>at_head'
	expect_paths 'at_head at_back'
	run -0 hsdb ingest run.data --tag t
	contains "$output" 'dropped: 1 ranges that the code cannot run straight through'
}

@test "a doubled entry is dropped, while a loop of one range survives" {
	record at_skipped 'at_back>at_head,times=4' 'at_skip>at_skipped,times=2'
	hsdb report run.data --format json | holds '[.chains[].count] == [3]'
	run -0 hsdb ingest run.data --tag t
	contains "$output" 'dropped: 1 entries that the hardware wrote twice'
	hsdb list --format json | holds '.runs[0].branches == 6'
}

@test "an entry that only restarts an instruction joins the ranges around it" {
	record at_head 'at_back>at_head,cycles=1' 'at_to_cold>at_to_cold,cycles=3' 'at_back>at_head,cycles=4'
	expect_paths 'at_head at_back'
	hsdb report run.data --format json | holds '.chains[0].cycles == 7'
	run -0 hsdb ingest run.data --tag t
	contains "$output" 'dropped: 1 entries that are no taken branch'
}

@test "a restart's cycles stay with its range though a doubled entry comes between" {
	record at_head 'at_skip>at_skipped' 'at_to_cold>at_to_cold,cycles=100' 'at_skip>at_skipped' 'at_back>at_head,cycles=5'
	hsdb report run.data --blocks --format json | holds '[.blocks[].cycles] == [105]'
}

@test "wrong-path entries are skipped, and without cycles the value is absent" {
	record at_head 'at_back>at_head,spec=2' 'at_to_cold>looper.cold,spec=1' 'at_back>at_head,spec=3'
	expect_paths 'at_head at_back'
	hsdb report run.data --format json | holds '.chains[0] | .cycles == null and .executions == null and .hits == 100'
}

@test "a chain's cycles are the mean of its ranges' sums, and executions follow from them" {
	record at_head 'at_back>at_head,cycles=99' 'at_skip>at_skipped,cycles=3' 'at_back>at_head,cycles=5' \
		'at_skip>at_skipped,cycles=4' 'at_back>at_head,cycles=8'
	hsdb report run.data --format json | holds '.chains[0] | .cycles == 10 and .executions == 1000 / 10'
}

@test "a basic block starts where the function's cold part jumps back in" {
	record at_head 'at_back>at_head,times=2'
	# They start at at_head, after each of the two branches, at at_skipped and at at_after_cold.
	hsdb report run.data --blocks --format json | holds '.blocks[0] | .basic_blocks == 5 and .instructions == 8'
}

@test "without the binary the recorded types cut, and without those every backward branch" {
	local stack=('at_restart>_start,type=2' 'at_call_leaf>leaf,type=4' 'at_leaf_return>at_after_leaf,type=6'
		'at_call_tail>tail,type=4')
	MAPPING='as=/gone/cuts' record tail "${stack[@]}"
	hsdb report run.data --format json | holds '[.chains[].sites | length] == [4]'
	MAPPING='as=/gone/cuts' record tail "${stack[@]%,*}"
	hsdb report run.data --format json | holds '[.chains[].sites | length] | sort == [2, 4]'
	run -0 hsdb ingest run.data --tag t
	contains "$output" '/gone/cuts: 100.0% of the profile is unresolved'
	contains "$output" '--binary'
}

@test "filtered and call-stack modes keep hits and give no chains" {
	for mode in any_call cond call_stack none; do
		EVENT="event cycles branches=$mode" record leaf 'at_back>at_head,times=3'
		hsdb report run.data --functions --format json | holds '.functions[0] | .symbol == "leaf" and .hits == 100'
		refuses 'perf record -b' hsdb report run.data --stream
	done
}

@test "a wrong binary without a build id is shown up by the branches, in a file and in a stream" {
	sed 's/^\t\.text/&; .fill 3, 1, 0x90/' "$ROOT/tests/programs/cuts.S" >shifted.S
	cc -nostdlib -static -Wl,--build-id=none -o cuts shifted.S
	local branches='at_back>at_head at_skip>at_skipped at_back>at_head at_leaf_return>at_after_leaf at_call_leaf>leaf'
	printf '%s\n' "elf $CUTS/labelled as=$PWD/cuts id=none" "sample at_head $branches" >script
	mkperf run.data <script
	mkperf --pipe stream.data <script
	for input in run.data -; do
		run -0 hsdb ingest $input --tag "t$input" < <(cat stream.data)
		contains "$output" 'cuts: 100.0% of the profile is unresolved'
		contains "$output" 'is not the build that ran'
		hsdb report "t$input" --functions --format json | holds '[.functions[].symbol] == ["[unknown]"]'
	done
	rm cuts
	diff <(hsdb report trun.data --format json | jq .chains) <(hsdb report run.data --format json | jq .chains)
}

# id_of LINE...: XXH3-64 of the lines, by xxhsum.
id_of() {
	printf '%s\n' "$@" | xxhsum -H3 | grep -oE '[0-9a-f]{16}'
}

@test "the id of a path with symbols, or with nothing, is the hash of its text" {
	record at_head 'at_back>at_head' 'at_skip>at_skipped' 'at_back>at_head'
	[[ $(id_of looper+1 looper+2 looper+5 looper+10) == ab60e4b60a779b56 ]]
	hsdb report run.data --format json | holds '.chains[0].id == "ab60e4b60a779b56"'

	mkperf run.data <<-EOF
		mmap 0x7000000 0x1000 0x2000 /gone/libx.so.1
		sample 0x7000010 0x7000020>0x7000010,times=2
	EOF
	[[ $(id_of libx.so.1+0x2010 libx.so.1+0x2020) == 51ccebd73e716fc5 ]]
	hsdb report run.data --format json | holds '.chains[0].id == "51ccebd73e716fc5"'
}

@test "the id of a path with lines has the inline stack, with lines relative to each definition" {
	echo '__asm__ volatile("at_included: jmp at_inlined");' >body.inc
	cat >lines.c <<-EOF
		static inline __attribute__((always_inline)) void inner(void)
		{
		__asm__ volatile("at_inlined: jmp at_outer");
		}
		void _start(void)
		{
		__asm__ volatile("nop");
		inner();
		__asm__ volatile("at_outer: nop");
		#include "body.inc"
		}
	EOF
	cc -g -O1 -nostdlib -static -Wl,--build-id -o labelled lines.c
	objcopy --wildcard --strip-symbol='at_*' labelled lines
	mkperf run.data <<-EOF
		elf labelled as=$PWD/lines
		sample at_inlined at_included>at_inlined at_inlined>at_outer at_included>at_inlined
	EOF
	local inlined=$'inner lines.c+2\t_start lines.c+3'
	[[ $(id_of "$inlined" "$inlined" '_start lines.c+4' '_start body.inc:1') == aab2aa72bf75c32a ]]
	hsdb report run.data --format json | holds '.chains[0].id == "aab2aa72bf75c32a"'
}

@test "a sample with skid goes to the chain that was running, not to all that hold its address" {
	mkperf run.data <<-EOF
		elf $CUTS/labelled as=$CUTS/cuts
		sample leaf repeat=3 at_leaf_return>at_after_leaf at_call_leaf>leaf at_restart>_start
		sample leaf repeat=1 at_leaf_return>at_after_tail at_tail_jump>leaf at_call_tail>tail at_leaf_return>at_after_leaf
		sample leaf repeat=4 at_back>at_head
		sample recurse repeat=2 at_back>at_head
	EOF
	# The four that cannot be placed go by the sightings, 3 to 1, which each fit in one place.
	hsdb report run.data --format json | holds '[.chains[].hits] == [60, 20] and .unchained == 20'
}

@test "the result does not depend on the number of threads, even past the cap on chains" {
	# Each stack is eight random paths of four ranges through a file that is not there.
	awk 'BEGIN {
		srand(7)
		print "mmap 0x100000 0x100000 0 /gone/wide"
		for (sample = 0; sample < 40000; sample++) {
			line = ""
			for (i = 0; i < 32; i++) {
				area = 1048576 + 256 * (3 - i % 4)
				line = line " " area + int(rand() * 60) ">" (i % 4 ? area + 256 : 1048576)
			}
			print "sample 1048576" line
		}
	}' | mkperf run.data
	for threads in 1 3 16; do
		hsdb report run.data -j $threads --top 2000 --format csv >$threads.csv 2>warnings
	done
	contains "$(cat warnings)" 'more distinct paths than the 262144 that are counted'
	[[ $(wc -l <1.csv) == 2001 ]]
	cmp 1.csv 3.csv
	cmp 1.csv 16.csv
}

@test "threads that share one large unit give each function its own line" {
	seq 1000 | awk '{print "int f" $1 "(void) { return " $1 "; }"} END {print "int main(void) {}"}' >many.c
	cc -g -o many many.c
	{ echo 'elf many' && seq -f 'sample f%g' 1000; } | mkperf run.data
	hsdb report run.data -j 4 --lines --top 0 --format json |
		holds '.lines | length == 1000 and all(.function == "f\(.line)")'
}

@test "counts stay whole past what a thread's narrow counters hold" {
	{
		echo "elf $CUTS/labelled as=$CUTS/cuts"
		echo "sample at_head repeat=70000 at_back>at_head,cycles=65535,mispredicted at_skip>at_skipped,cycles=3,predicted at_back>at_head"
	} | mkperf run.data
	hsdb report run.data --blocks --format json |
		holds '[.blocks[] | [.count, .cycles]] | sort == [[70000, 3], [70000, 65535]]'
	hsdb report run.data --branch-history --format json >history.json
	holds '[.. | objects | select(has("cycles")) | [.samples, .cycles]] | .[-3:] == [[70000, 65535], [70000, 3], [70000, null]]' <history.json
}

@test "counts stay whole when there are more distinct entries than a thread remembers" {
	# 150,000 ranges of a file that is not there, and then all of them again.
	awk 'BEGIN {
		print "mmap 0x100000 0x1000000 0 /gone/wide"
		for (sample = 0; sample < 10000; sample++) {
			line = ""
			for (i = 30; i >= 0; i--) {
				from = 1048576 + 16 * (sample % 5000 * 31 + i)
				line = line " " from ">" from + 8
			}
			print "sample 1048576" line
		}
	}' | mkperf run.data
	hsdb report run.data -j 1 --blocks --format csv >blocks.csv 2>warnings
	[[ $(awk -F, 'NR == 1 {while ($++at != "count"); next} {seen[$at]++} END {for (n in seen) print n, seen[n]}' blocks.csv) == "2 150000" ]]
}

@test "a repeat that is of another build is stored with a warning" {
	local loop='at_back>at_head at_back>at_head'
	MAPPING="as=/gone/cuts id=0123456789abcdef0123456789abcdef01234567" record at_head "$loop"
	hsdb ingest run.data --tag v1
	MAPPING="as=/gone/cuts id=0123456789abcdef0123456789abcdef01234567" record at_skip "$loop"
	run -0 hsdb ingest run.data --tag v1 --append
	[[ $output != *'another build than'* ]]
	mv run.data same.data
	MAPPING="as=/gone/cuts id=aa23456789abcdef0123456789abcdef01234567" record at_back "$loop"
	run -0 hsdb ingest run.data --tag v1 --append
	contains "$output" "run.data: its cuts is another build than in the rest of 'v1'"
	run -0 hsdb ingest same.data run.data --tag v2
	contains "$output" "run.data: its cuts is another build than in the rest of 'v2'"
}

@test "events that take the same paths to different exits keep their own counts" {
	# In each of 200 loops a range is left for one of two heads, the first of which depends on the event.
	awk 'BEGIN {
		print "event one software\nevent two software\nmmap 0x100000 0x100000 0 /gone/wide"
		for (pass = 0; pass < 100; pass++) {
			for (i = 0; i < 400; i++) {
				head = 1048576 + 256 * int(i / 2)
				back = head + 64 ">" head
				print "use " (i % 2 ? "two" : "one")
				print "sample " head + 32 " " head + 64 ">" head - 1 - i % 2 " " back " " back
			}
		}
	}' | mkperf run.data
	for event in one two; do
		hsdb report run.data -e $event --format json 2>warnings |
			holds '[.chains[].count] | length == 200 and all(. == 200)'
	done
}

@test "processes with other files at the same address are kept apart" {
	awk 'BEGIN {
		for (i = 0; i < 600; i++)
			print "task " 1000 + i "\nmmap 0x100000 0x1000 0 /gone/file" i "\nsample 0x100010"
	}' | mkperf run.data
	hsdb report run.data --functions --format json 2>warnings |
		holds '[.functions[].samples] | length == 600 and all(. == 1)'
}
