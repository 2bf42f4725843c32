#!/usr/bin/env bats
# The exports for AutoFDO and BOLT, against LLVM's own converters and read by their consumers.

load common

LLVM=/usr/lib/llvm-19/bin

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the tracer needs x86-64"
	type clang++ perf "$LLVM"/{llvm-profgen,perf2bolt} || skip "needs clang, perf, llvm-19 and bolt-19"
	common_setup
	export BUILT=$PWD SOURCE=$ROOT/tests/programs/optimised.cpp HSDB_DB=$PWD/db
	clang++ -O2 -g -fdebug-info-for-profiling -Wl,-q -o with-clang "$SOURCE"
	c++ -O2 -g -fno-reorder-blocks-and-partition -Wl,-q -o with-gcc "$SOURCE"
	for program in with-clang with-gcc; do
		tracesim -o $program.data -f workload -n 3000 ./$program
		hsdb ingest $program.data --tag $program
	done
}

setup() {
	common_setup
	export HSDB_DB=$BUILT/db
}

@test "the sample profile is llvm-profgen's, with discriminators, inlined calls and call targets" {
	for program in with-gcc with-clang; do
		hsdb export $program --to llvm -o ours
		"$LLVM/llvm-profgen" --perfdata "$BUILT/$program.data" --binary "$BUILT/$program" --format=text -o theirs
		"$LLVM/llvm-profdata" overlap --sample ours theirs | tee overlap
		awk '/Whole program profile similarity/ { ok = $NF + 0 >= 99.9 } END { exit !ok }' overlap
		diff <(grep -E '^[^ ]|: [0-9]+ [^ ]' theirs | sort) <(grep -E '^[^ ]|: [0-9]+ [^ ]' ours | sort)
	done
	grep -qE '^  +[0-9]+\.[0-9]+: [1-9]' ours
}

@test "clang compiles with the sample profile" {
	hsdb export with-clang --to llvm -o profile
	clang++ -O2 -g -Werror -fprofile-sample-use=profile -Rpass-analysis=sample-profile -o faster "$SOURCE" 2>remarks
	grep -q 'Applied [1-9][0-9]* samples from profile' remarks
	[[ $(./faster) == "$("$BUILT/with-clang")" ]]
}

@test "the branch counts are perf2bolt's, and llvm-bolt optimises with them" {
	for program in with-gcc with-clang; do
		hsdb export $program --to bolt -o ours
		"$LLVM/perf2bolt" -p "$BUILT/$program.data" -o theirs "$BUILT/$program"
		diff <(sort theirs) <(sort ours)
		run -0 "$LLVM/llvm-bolt" "$BUILT/$program" -data ours -o faster -reorder-blocks=ext-tsp
		[[ $output =~ reordering\ modified\ layout\ of\ [1-9] ]]
		[[ $(./faster) == "$("$BUILT/$program")" ]]
	done
	grep -q '^1 [^ ]*/1 ' ours
}

@test "repeats add up" {
	tracesim -o again.data -s 2 -f workload -n 100 "$BUILT/with-gcc"
	hsdb ingest "$BUILT/with-gcc.data" again.data --tag both --db db
	sums() { awk '{ sum[$2 " " $3 " " $5 " " $6] += $8 } END { for (edge in sum) print edge, sum[edge] }' | sort; }
	diff <({ hsdb export with-gcc --to bolt && hsdb export again.data --to bolt; } | sums) \
		<(hsdb export both --db db --to bolt | sums)
}

@test "a run that lacks what they need is refused" {
	mkdir old
	cp "$ROOT/tests/compat/v1/data.mdb" old/
	printf 'event cycles branches=none\nelf %s\nsample main\n' "$BUILT/with-gcc" | mkperf plain.data
	for format in llvm bolt; do
		refuses 'without the branch counts and discriminators' hsdb export v1 --db old --to $format
		refuses 'branch stacks' hsdb export plain.data --to $format
		refuses 'no branches were recorded in libnone.so' hsdb export with-gcc -d libnone.so --to $format
		refuses 'holds no difference' hsdb export with-gcc with-clang --to $format
	done
	strip -g -o bare "$BUILT/with-gcc"
	tracesim -f workload -n 100 ./bare
	refuses 'has no lines' hsdb export perf.data --to llvm
}
