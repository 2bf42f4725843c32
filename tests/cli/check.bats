#!/usr/bin/env bats
# hsdb check, on tests/programs/kernels.c with known edits. Every recording has its own input.

load common
load ../support/kernels

# record TAG BUILD FIRST-SEED [TRACESIM-OPTION...]: three repeats.
record() {
	local seed
	for seed in "$3" $(($3 + 1)) $(($3 + 2)); do
		tracesim -f work -n 4000 -d 16 -s "$seed" -o "$1-$seed.data" -G "$1-$seed.truth" "${@:4}" \
			-- "$2/kernels" "$seed" 1 40
	done
	hsdb ingest "$1"-*.data --tag "$1" 2>/dev/null
}

# flat TAG PROGRAM FUNCTION:SAMPLES...: a recording without branch stacks.
flat() {
	local entry
	{
		echo "event cpu-clock branches=none"
		echo "elf $2"
		for entry in "${@:3}"; do echo "sample ${entry%:*} repeat=${entry#*:}"; done
	} | mkperf "$1.data"
	hsdb ingest "$1.data" --tag "$1" 2>/dev/null
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
	kernels | build_kernels base
	kernels | shift_lines 5 | add_loop chase 5 | build_kernels added
	kernels | shift_lines 6 | slow_down scramble | build_kernels slowed
	kernels | sed 's/^KERNEL divide/__attribute__((always_inline)) static inline uint32_t divide/' |
		build_kernels inlined
	record old base 1
	record twice base 4 -n 8000
	record added added 7
	record slowed slowed 10
	record inlined inlined 13
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

@test "a build passes against itself on other inputs, run twice as long" {
	run -0 hsdb check old twice
	contains "$output" "PASS"
	contains "$output" "--scale none"
	hsdb check old twice --format json |
		holds '.passed and .rows == [] and (.total_change | near(100; 0.01)) and (.scale.factor | near(0.5; 0.03))'
}

@test "without scaling, twice the work fails" {
	run -1 hsdb check old twice --scale none
}

@test "a small new loop fails, with its line in the first row" {
	run -1 hsdb check old added --format json
	# shellcheck disable=SC2016
	holds '(.passed | not) and (.rows[0] | .symbol == "chase" and (.growth | near(3; 1.5)) and
		(.lines[0] | .line == $line and .changed and (.text | contains("PLANTED"))))' \
		--argjson line "$(planted_line added)" <<<"$output"
	run -0 hsdb check old added --threshold 6
	run -0 hsdb check old added -S probe
}

@test "a slower loop is called slower, and nothing else is blamed" {
	run -1 hsdb check old slowed --format json
	holds 'all(.rows[]; .symbol == "scramble") and any(.rows[]; .kind == "function") and
		any(.rows[]; .kind == "chain" and .verdict == "slower" and .new.cycles - .old.cycles > 24)' <<<"$output"
}

@test "a new call is the likely cause of what the callee gained" {
	kernels | sed 's|^\t\tstate = divide(.*|&\n\t\tfor (int k = 0; k < 30; k++) state = divide(1, state); /* PLANTED */|' |
		build_kernels calling
	record calling calling 16
	run -1 hsdb check old calling
	grep -E "%  divide  kernels.c:[0-9]+   runs more often$" <<<"$output"
	contains "$output" "likely cause: kernels.c:$(planted_line calling)"
	run -1 hsdb check old slowed
	contains "$output" "scramble  kernels.c:$(planted_line slowed)   runs slower"
}

@test "a pure speed-up passes" {
	run -0 hsdb check slowed old
	run -0 hsdb check added old
}

@test "inlining a function does not make its caller a regression" {
	hsdb check old inlined --format json |
		holds '.passed and any(.excused[]; .symbol == "work" and .excuse == "inlining")'
}

@test "among three runs, a loop that the first lacks has one row" {
	# shellcheck disable=SC2016
	hsdb diff --stream old added added-7.data --format json | holds '
		[.rows[] | select(any(.runs[]; . and all(.sites[]; .line == $line) and .hits > 1))] |
		length == 1 and (.[0] | .significant and .runs[0] == null and .runs[1] and .runs[2])' \
		--argjson line "$(planted_line added)"
}

@test "the commands that it suggests work" {
	local command count=0
	hsdb ingest slowed-*.data --tag "it's slow" 2>/dev/null
	while read -r command; do
		run -0 bash -c "$command"
		contains "$output" scramble
		((++count))
	done < <(hsdb check old "it's slow" --format json | jq -r '.rows[].show')
	((count >= 2))
}

@test "text fits 80 columns; CSV and Markdown have the line" {
	local place
	place=kernels.c:$(planted_line slowed)
	COLUMNS=80 run -1 hsdb check old slowed
	contains "${lines[2]}" "$place"
	(($(wc -L <<<"$output") <= 80))
	run -1 hsdb check old slowed --format csv
	contains "${lines[0]}" "kind,id,symbol,dso,status,verdict,growth,"
	contains "${lines[1]}" "$place"
	run -1 hsdb check old slowed --format markdown
	contains "${lines[0]}" "### hsdb check failed"
	contains "${lines[2]}" "\`scramble\` \`$place\`"
	contains "${lines[4]}" "+ state += state / divisor;"
}

@test "recordings without branch stacks are checked by function, with the line that grew" {
	local line
	flat flat1 base/kernels checksum:2000 probe:2000 chase:2000
	flat flat2 base/kernels checksum:2000 probe:2600 chase:2000
	line=$(addr2line -e base/kernels "$(nm base/kernels | awk '$3 == "probe" { print $1 }')")
	run -1 hsdb check flat1 flat2.data --format json
	# shellcheck disable=SC2016
	holds '(.rows | length) == 1 and (.rows[0] | .symbol == "probe" and .verdict == "hotter" and
		(.growth | near(10; 0.01)) and .lines[0].line == $line)' --argjson line "${line##*:}" <<<"$output"
	run -0 hsdb check flat2 flat1
}

@test "a pass on few samples says how little it shows" {
	flat few1 base/kernels checksum:50 probe:50
	flat few2 base/kernels checksum:50 probe:55
	run -0 hsdb check few1 few2
	contains "$output" "With 100 samples"
}

@test "a mistyped name in -S or -d does not pass the gate silently" {
	run -0 hsdb check old slowed -S probe,scrambel -d kernel
	contains "$output" "warning: scrambel: no such function has samples"
	contains "$output" "did you mean 'scramble'?"
	contains "$output" "did you mean 'kernels'?"
	[[ $output != *"warning: probe"* ]]
}

@test "bad arguments are refused" {
	refuses "gone.data: no such recording" hsdb check old gone.data
	refuses "slowed" hsdb check old slowd
	refuses "threshold" hsdb check old slowed --threshold -1
	refuses "format" hsdb check old slowed --format yaml
}
