#!/usr/bin/env bats
# Hits and ids on traced programs. The truth is the tracer's own count of modelled cycles.
# shellcheck disable=SC2016 # the dollars are jq's

load common

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the tracer needs x86-64"
	common_setup
	export BUILT=$PWD SOURCE=$ROOT/tests/programs/hard_hits.c
	cc -O0 -g -o hard "$SOURCE"
	cc -O0 -g -DSLOWER -o slower "$SOURCE"
}

setup() {
	common_setup
}

# hits_through FUNCTION... <REPORT: the hits of the chains that have sites in all of them.
hits_through() {
	jq '[.chains[] | select($ARGS.positional - [.sites[].function] == []) | .hits] | add' --args "$@"
}

truth() {
	awk -v name="$1" '$1 == name {print $2}' truth
}

@test "one slow range among many fast ones gets its true share" {
	tracesim -f one_slow_range -n 20000 -G truth "$BUILT/hard"
	hsdb report perf.data --format json >report.json
	hits_through slow_range <report.json | holds "near($(truth slow_range); 1.5)"
	holds '([.chains[].hits] | add) + .unchained | near(100; 0.001)' <report.json
}

@test "a function's split between two callers stays put when unrelated code gets slower" {
	for program in hard slower; do
		tracesim -f two_callers -d 16 -n 30000 "$BUILT/$program"
		hsdb report perf.data --format json >report.json
		echo "$(hits_through left shared <report.json) $(hits_through right shared <report.json)" |
			holds '.[0] / add | near(0.5; 0.04)' --slurp
	done
}

@test "a rare early return does not take the hits of a path that is longer than the stack" {
	tracesim -f early_return -d 16 -n 40000 -G truth "$BUILT/hard"
	hsdb report perf.data --format json >report.json
	# Of every 221 steps, the one early return has 5. All ten calls share the first 40.
	hits_through long_path rare_exit <report.json | holds 'near(100 * 5 / 221; 0.7)'
	hsdb report perf.data --functions --format json | holds ".functions[0].hits | near($(truth long_path); 1)"
}

@test "one chain runs from a loop through the PLT into libc" {
	tracesim -f into_libc -n 2000 "$BUILT/hard"
	hsdb report perf.data --format json >report.json
	local chain='[.chains[] | select(["into_libc", "helper", "rand@plt"] - [.sites[].function] == [])][0]'
	holds "$chain"' | .sites[0].dso | startswith("libc")' <report.json
	if dpkg -s libc6-dbg >/dev/null 2>&1; then
		holds "$chain"' | any(.sites[]; .file == "rand.c" and .line > 0)' <report.json
	fi
}

ids() {
	hsdb report "$1" --format json | jq -r '.chains[].id' | sort
}

@test "ids do not depend on branch types, depth, a comment above or the build directory" {
	tracesim -f one_slow_range -n 3000 -c 50 -o plain.data "$BUILT/hard"
	tracesim -f one_slow_range -n 3000 -c 50 -o other.data -t -d 16 -s 2 "$BUILT/hard"
	mkdir elsewhere
	(printf '/*\n * A comment.\n */\n' && cat "$SOURCE") >elsewhere/hard_hits.c
	(cd elsewhere && cc -O0 -g -o renamed hard_hits.c)
	tracesim -f one_slow_range -n 3000 -c 50 -o moved.data elsewhere/renamed
	(($(ids plain.data | wc -l) >= 4))
	diff <(ids plain.data) <(ids other.data)
	diff <(ids plain.data) <(ids moved.data)
	hsdb diff plain.data moved.data --stream --format json | holds '[.rows[].status] | unique == ["same"]'
}

@test "queries print the same when the recording, the binary and the source are gone" {
	cp "$SOURCE" .
	cc -O0 -g -o hard hard_hits.c
	for tag in a b; do
		tracesim -f two_callers -n 2000 -s "$(printf %d "'$tag")" ./hard
		hsdb ingest perf.data --tag $tag
	done
	local id
	id=$(ids a | head -n 1)
	ask() {
		hsdb list
		for view in --stream --functions --blocks --branch-history; do hsdb report a $view; done
		hsdb diff a b && hsdb diff a b --stream && hsdb diff a b --blocks
		hsdb history "$id" && hsdb show "$id" && hsdb show --symbol shared
	}
	ask >before
	rm perf.data hard hard_hits.c
	ask >after
	contains "$(cat before)" 'FOUR(DIVIDE);'
	diff before after
}
