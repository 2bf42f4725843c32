#!/usr/bin/env bats
# Call stacks from each kind of recording. The truth is the code of tests/programs/callers.S.

load common

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
	common_setup
	export BUILT=$PWD
	local source=$ROOT/tests/programs/callers.S
	mkdir labelled
	cc -nostdlib -shared -DLIBRARY -Wl,--build-id -o labelled/libcalled.so "$source"
	cc -nostdlib -no-pie -Wl,--build-id -o labelled/callers "$source" -Llabelled -lcalled
	for file in callers libcalled.so; do
		objcopy --wildcard --strip-symbol='at_*' "labelled/$file" "$file"
		nm "labelled/$file" | awk -v file="$file" 'NF == 3 { sub(/^0*/, "", $1); print file ":" $1, $3 }'
	done | sort -k 2 >labels
}

setup() {
	common_setup
}

# record EVENT-OPTIONS SAMPLE...: ingests those samples, of 1000 events each, as the run "t".
record() {
	{
		echo "event cycles $1"
		echo "elf $BUILT/labelled/libcalled.so as=$BUILT/libcalled.so"
		echo "elf $BUILT/labelled/callers as=$BUILT/callers"
		echo "kernel 0xffffffff81000000 0x100000"
		printf 'sample %s\n' "${@:2}"
	} | mkperf run.data
	hsdb ingest run.data --tag t --replace
}

chains() {
	record 'callchain branches=none' "$@"
}

# expect STACK...: the run's whole tree, with a label for each frame. Events are rounded to tens.
expect() {
	diff <(printf '%s\n' "$@" | sort) <(calltree .hsdb t | awk -v labels="$BUILT/labels" '
		BEGIN { while ((getline <labels) > 0) name[$1] = $2 }
		{
			for (i = 1; i < NF; i++) {
				place = $i
				gsub(/[~?]/, "", place)
				if (place in name) sub(place, name[place], $i)
			}
			$NF = 10 * int($NF / 10 + 0.5)
			print
		}' | sort)
}

@test "a whole chain is kept, and each caller is its call instruction" {
	chains 'at_in_solid callers=at_after_once_solid,at_after_once repeat=2'
	expect 'at_once at_once_solid at_in_solid 2000'
}

@test "a leaf, a prologue and a tail call get back the callers that they hide" {
	chains 'leaf callers=at_after_once' 'solid callers=at_after_once' 'at_in_solid callers=at_after_tail'
	expect 'at_once at_once_leaf leaf 1000' 'at_once at_once_solid solid 1000' \
		'at_tail at_tail_jump at_in_solid 1000'
}

@test "calls are followed through a PLT, an ifunc, the GOT and a library's own functions" {
	chains 'measure_quickly callers=at_after_linked' 'copy callers=at_after_linked' \
		'search callers=at_after_linked'
	expect 'at_linked at_measure measure_quickly 1000' 'at_linked at_copy copy 1000' \
		'at_linked at_allocate at_search search 1000'
}

@test "of two calls that fit, none is taken for certain" {
	chains 'leaf callers=at_after_twice'
	expect 'at_twice twice? leaf 1000'
	chains 'leaf callers=at_after_twice repeat=4' 'at_after_first callers=at_after_twice repeat=3' \
		'at_after_second callers=at_after_twice'
	expect 'at_twice at_first ~leaf 3000' 'at_twice at_second ~leaf 1000' \
		'at_twice at_after_first 3000' 'at_twice at_after_second 1000'
}

@test "the branch stack tells which call it was" {
	record callchain 'leaf callers=at_after_twice at_second>leaf at_leaf_return>at_after_first at_first>leaf'
	expect 'at_twice at_second leaf 1000'
	record callchain 'at_in_solid callers=at_after_once_solid,at_after_once at_once_solid>solid'
	expect 'at_once at_once_solid at_in_solid 1000'
}

@test "behind an indirect call, other samples name the hidden function" {
	chains 'leaf callers=at_after_pointer'
	expect 'at_pointer ~leaf 1000'
	chains 'leaf callers=at_after_pointer' 'at_after_once_solid callers=at_after_pointer'
	expect 'at_pointer ~at_once_leaf leaf 1000' 'at_pointer at_after_once_solid 1000'
}

@test "a recorder whose chains are whole gets no frames added" {
	chains 'leaf callers=at_after_once_leaf,at_after_once' 'leaf callers=at_after_pointer'
	expect 'at_once at_once_leaf leaf 1000' 'at_pointer leaf 1000'
}

@test "junk is cut off, and the cost is divided among the calls that can reach it" {
	chains 'at_searching callers=at_in_solid,at_after_tail repeat=20' 'at_searching callers=0x1234 repeat=20' \
		'allocate callers=at_after_linked repeat=3' 'allocate callers=at_after_once'
	expect 'at_linked ~at_allocate ~at_search ~at_searching 30000' 'at_linked at_allocate allocate 3000' \
		'at_once ~at_once_allocate ~at_search ~at_searching 10000' 'at_once at_once_allocate allocate 1000'
}

@test "a stack that was cut short goes with the whole ones around it" {
	chains 'at_after_allocate callers=at_after_linked repeat=100' 'at_searching repeat=30' \
		'at_after_once_allocate callers=at_after_once repeat=100' 'at_searching repeat=10'
	local linked
	linked=$(awk '$2 == "at_linked" { print $1 }' "$BUILT/labels")
	calltree .hsdb t | awk -v linked="$linked" 'NF == 5 { share[$1 == linked] = $NF }
		END { exit !(share[1] > 29000 && share[1] < 31000 && share[0] + share[1] == 40000) }'
}

@test "the kernel's frames stand on those of the code that entered it" {
	chains '0xffffffff81000010 callers=0xffffffff81000101,leaf,at_after_once'
	expect 'at_once at_once_leaf leaf [kernel.kallsyms]:100 [kernel.kallsyms]:10 1000'
}

@test "--call-graph lbr gives callers" {
	record branches=call_stack 'leaf at_second>leaf at_twice>twice' 'at_in_solid at_tail>tail'
	expect 'at_twice at_second leaf 1000' 'at_tail at_tail_jump at_in_solid 1000'
}

@test "--call-graph dwarf is unwound through code that reuses the frame pointer" {
	# BP, SP and IP. The stack: search's saved BP, two return addresses, and linked's frame.
	local stack=0x7018,at_after_search,at_after_allocate,0,at_after_linked
	record 'dwarf registers=0x1c0 branches=none' "at_searching registers=99,0x7000,at_searching stack=$stack"
	expect 'at_linked at_allocate at_search at_searching 1000'
}

@test "--call-graph dwarf is unwound on arm64, where a leaf's return address is in a register" {
	type aarch64-linux-gnu-gcc || skip "needs aarch64-linux-gnu-gcc"
	printf '%s\n' 'int __attribute__((noipa)) leaf(int x) { return x + 1; }' \
		'int __attribute__((noipa)) middle(int x) { return leaf(x) + 1; }' \
		'int _start(void) { return middle(1) + 1; }' >arm.c
	aarch64-linux-gnu-gcc -O2 -nostdlib -static -Wl,--build-id -o arm arm.c
	read -r inner outer < <(aarch64-linux-gnu-objdump -d arm | awk '$3 == "bl" { sub(":", "", $1); printf "%s ", $1 } END { print "" }')
	# x29, the link register, SP and PC.
	mkperf run.data <<-END
		event cycles dwarf registers=0x1e0000000 branches=none
		arch aarch64
		elf arm
		sample leaf registers=0x7000,0x$inner+4,0x7000,leaf stack=0,0x$outer+4
	END
	hsdb ingest run.data --tag t
	[[ $(calltree .hsdb t) == "arm:$outer arm:$inner arm:"*" 1000" ]]
}

@test "branch stacks alone give the calls under way, and divide the rest by the calls that were seen" {
	record '' 'leaf at_first>leaf repeat=3' 'leaf at_second>leaf at_leaf_return>at_after_first' 'leaf repeat=4'
	expect 'at_first leaf 3000' 'at_second leaf 1000' 'at_first ~leaf 3000' 'at_second ~leaf 1000'
	record '' 'at_in_solid at_tail_jump>solid at_tail>tail' 'at_after_once_solid'
	expect 'at_tail at_tail_jump at_in_solid 1000' 'at_once ~at_after_once_solid 1000'
}

@test "without callers the tree is the spots" {
	record branches=none 'leaf repeat=2' at_in_solid
	expect 'leaf 2000' 'at_in_solid 1000'
}

@test "a run of the first release has callers, and all its events" {
	[[ $(getconf LONG_BIT) == 64 ]] || skip "LMDB's files depend on the word size"
	mkdir .hsdb
	cp "$ROOT/tests/compat/v1/data.mdb" .hsdb/
	calltree .hsdb v1 >tree
	awk 'NF > 2 { called = 1 } END { exit !called }' tree
	# Its samples have the period 200.
	hsdb report v1 --functions --format json | holds ".samples * 200 == $(awk '{ sum += $NF } END { print sum }' tree)"
}

@test "more stacks than are counted lose no events, on any number of threads" {
	awk 'BEGIN {
		print "event cycles callchain branches=none\nmmap 0x100000 0x100000 0 /no/such/file"
		for (sample = 0; sample < 1200; sample++) {
			printf "sample 0x100000 callers="
			for (frame = 1; frame < 500; frame++) printf "%d,", 1048577 + (sample + frame) % 7
			print 1048577 + sample
		}
	}' | mkperf run.data
	run -0 hsdb ingest run.data --tag one -j 1
	contains "$output" 'more than the 524288 distinct frames'
	hsdb ingest run.data --tag four -j 4
	calltree .hsdb one >tree
	calltree .hsdb four | cmp - tree
	[[ $(awk '{ sum += $NF } END { print sum }' tree) == 1200000 ]]
	[[ $(awk '{ print NF - 1 }' tree | sort -nu | xargs) == '4 501' ]]
}

@test "on a traced program, branch stacks alone give nearly the callers that call chains do" {
	cc -O1 -g -fno-inline -o shop "$ROOT/examples/shop.c"
	tracesim -k -o whole.data -n 5000 ./shop 10
	tracesim -o branches.data -n 5000 ./shop 10
	for run in whole branches; do
		hsdb report $run.data --callers --top 0 --format json >$run.json
	done
	holds '(.functions | length) > 4 and .caller_source == "frame_pointers"' <whole.json
	# shellcheck disable=SC2016 # the dollars are jq's
	holds '[.functions[] | .inclusive as $true | .function as $name |
		$other[0].functions[] | select(.function == $name).inclusive | near($true; 2)] | length > 4 and all' \
		--slurpfile other branches.json <whole.json
}
