#!/usr/bin/env bats
# hsdb report. The expected figures follow from the table in flow.bash.
# shellcheck disable=SC2016 # jq's variables

load common
load flow

# 40 samples come down the stairs after 5 or 9 passes of the loop, and 10 start on the last step.
stairs_script() {
	local last="@remote>@at_landing,cycles=2 @at_step5>@remote,cycles=7" steps="" i
	for i in 3 2 1 0; do
		steps+=" @at_step$i>@at_step$((i + 1)),cycles=1"
	done
	local spin="@at_spin>@stairs,cycles=3,predicted"
	cat <<-END
		sample @at_landing repeat=30 $last @at_step4>@at_step5,cycles=4,predicted $steps $spin,times=5
		sample @at_landing repeat=10 $last @at_step4>@at_step5,cycles=8,mispredicted $steps $spin,times=9
		sample @at_landing repeat=9 $last @at_step4>@at_step5,cycles=5,predicted
		sample @at_landing repeat=1 $last
	END
}

setup_file() {
	common_setup
	build_flow
	loop_script | record_flow loop.data
	loop_script | sed 's/,cycles=[0-9]*//g' | record_flow untimed.data
	echo 'sample @helper repeat=3' | record_flow plain.data 'event cycles branches=none'
	stairs_script | record_flow stairs.data
	hsdb ingest loop.data --tag loop
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

# The output with runs of spaces squeezed.
squeezed() {
	hsdb "$@" | tr -s ' '
}

@test "chains come hottest first, with their cycles, executions and sites" {
	hsdb report loop --format json | holds '.event == "cycles" and (.unchained | near(0; 1e-4))
		and [.chains[].hits] == [60, 30, 10, 0, 0] and [.chains[:3][].cycles] == [15, 14, 5]
		and .chains[0].executions == 60 * 1000 / 15
		and [.chains[0].sites[].line] == $lines' --argjson lines "[$(line at_return),
		$(line helper), $(line at_call), $(line at_join), $(line at_odd), $(line at_top)]"
}

@test "the text has perf's shape, and -v annotates each branch" {
	local id
	id=$(hsdb report loop --format json | jq -r '.chains[0].id')
	contains "$(squeezed report loop -v | sed 's/---*/--/')" "hot chain 1: $id main > helper
 cycles: 15, hits: 60.00%, executions: 4.0K
 --
 helper flow.s:$(line at_return) (RET CROSS_4K cycles:10)
 helper flow.s:$(line helper)
 main flow.s:$(line at_call) (CALL CROSS_4K cycles:2)
 main flow.s:$(line at_join)
 main flow.s:$(line at_odd) (COND_FWD predicted:50.0% cycles:3)
 main flow.s:$(line at_top)"
	# Taken 180 times and passed 10 times.
	contains "$(hsdb report loop -v)" "flow.s:$(line at_latch) (COND_BWD cycles:1 iter:19)"
	contains "$(hsdb report loop -v)" "flow.s:$(line at_again) (UNCOND cycles:5)"
	[[ $(hsdb report loop) != *"(RET"* && $(hsdb report loop) != *--blocks* ]]
}

@test "much unchained points to --blocks" {
	{ loop_script && echo 'sample @at_landing repeat=100'; } | record_flow "$BATS_TEST_TMPDIR/u.data"
	run -0 hsdb report "$BATS_TEST_TMPDIR/u.data"
	contains "$output" "Unchained: 50.00%"
	contains "$output" "--blocks"
}

@test "functions and lines" {
	hsdb report loop --functions --format json | holds '[.functions[] | [.symbol, .dso, .samples, .hits]]
		== [["helper", "flow", 90, 90], ["main", "flow", 10, 10]]'
	contains "$(squeezed report loop --functions)" "90.00% 90 0.00% flow helper"
	hsdb report loop --lines --format json | holds '[.lines[] | [.function, .line, .samples, .hits]]
		== [["helper", $a, 90, 90], ["main", $b, 10, 10]]
		and (.lines[0].source | endswith("imul %edx, %edx"))' \
		--argjson a "$(line helper)" --argjson b "$(line at_exit)"
}

@test "blocks have perf's columns, instructions, IPC and basic blocks" {
	hsdb report loop --blocks --format json | holds '
		[.blocks[] | [.hits, .count, .cycles, .instructions, .basic_blocks, .branch_type]] == [
			[90, 100, 10, 2, 1, "RET"], [10, 10, 5, 4, 2, "UNCOND"], [0, 180, 1, 2, 1, "COND_BWD"],
			[0, 130, 2, 2, 1, "CALL"], [0, 120, 3, 3, 1, "COND_FWD"], [0, 60, 4, 6, 3, "CALL"],
			[0, 10, 3, 4, 2, "COND_FWD"]]
		and all(.blocks[]; 100 * .count * .cycles / 3120 - .sampled_cycles | near(0; 1e-4))
		and .blocks[0].start_address == $start' --arg start "$(address helper)"
	# 1000 of 3120 cycles; a mean of 10 among means that add up to 28.
	run -0 squeezed report loop --total-cycles
	contains "$output" "Sampled Cycles% Sampled Cycles Avg Cycles% Avg Cycles"
	contains "$output" "90.00% 32.05% 1.0K 35.71% 10.0 100 2 0.20 1 [flow.s:$(line helper) -> flow.s:$(line at_return)] helper flow"
}

@test "without cycles there are counts, dashes and a reason" {
	run -0 squeezed report untimed.data --blocks
	contains "$output" "# No cycles: "
	contains "$output" "90.00% - - - - 100 2 - 1 "
	contains "$(hsdb report untimed.data)" "cycles: -, hits: 60.00%, executions: -"
	hsdb report untimed.data --blocks --format json |
		holds '.blocks[0] | .count == 100 and .cycles == null and .sampled_cycles == null'
	[[ $(hsdb report untimed.data --branch-history) != *cycles:[0-9]* ]]
}

@test "a history is a recorded sequence, with annotations and what was pruned" {
	run -0 squeezed report stairs.data --branch-history
	contains "$output" "100.00% stairs flow.s:$(line at_landing) [flow]
 remote flow.s:$(line remote) -> stairs flow.s:$(line at_landing) (RET CROSS_2M cycles:2)
 stairs flow.s:$(line at_step5) -> remote flow.s:$(line remote) (IND_CALL CROSS_2M cycles:7)
 2.00% |- (pruned)
 98.00% stairs flow.s:$(line at_step4) -> flow.s:$(line at_step5) (IND predicted:79.6% cycles:5)
 18.00% |- (pruned)
 80.00% stairs flow.s:$(line at_step3) -> flow.s:$(line at_step4) (UNCOND cycles:1)"
	# (30 * 5 + 10 * 9) / 40 passes, eight branches back.
	contains "$output" "flow.s:$(line at_spin) -> flow.s:$(line stairs) (COND_BWD cycles:3 iter:6)"
}

@test "histories fork by their samples, add up, and merge over repeats" {
	local db=$BATS_TEST_TMPDIR/db
	loop_script 20 70 10 | record_flow "$BATS_TEST_TMPDIR/other.data"
	hsdb ingest loop.data "$BATS_TEST_TMPDIR/other.data" --tag two --db "$db"
	hsdb report two --db "$db" --branch-history --format json | holds '
		(.lines[0] | .hits == 90 and (.branches | length) == 1)
		and [.lines[0].branches[0].branches[] | [.branch_type, .samples, .hits]]
			== [["COND_BWD", 100, 50], ["COND_FWD", 80, 40]]
		and all(.. | objects | select(has("pruned"));
			.hits - .pruned - ([.branches[].hits] | add // 0) | near(0; 1e-4))'
}

@test "an abort is an entry of its own" {
	local file=$BATS_TEST_TMPDIR/abort.data
	record_flow "$file" <<-END
		sample @at_join repeat=3 @at_odd>@at_join,cycles=2 @at_latch>@at_top
		sample @at_join repeat=1 @at_odd>@at_join,cycles=2,abort @at_latch>@at_top
	END
	contains "$(hsdb report "$file" --branch-history)" "25.00%  \`- main flow.s:$(line at_odd) -> flow.s:$(line at_join) (IRQ abort:100.0% cycles:2)"
}

@test "branch statistics" {
	hsdb report loop --branch-history --format json | holds '[.statistics[] | [.branch_type, .count]]
		== [["COND_FWD", 130], ["COND_BWD", 180], ["CROSS_4K", 390], ["COND", 310],
			["UNCOND", 10], ["CALL", 190], ["RET", 200]]
		and all(.statistics[]; .percent - 100 * .count / 710 | near(0; 1e-4))'
	[[ $(hsdb report loop --branch-history | tail -1) == "     RET:  28.2%" ]]
}

@test "every view takes the shared options, and has CSV" {
	local view key
	for view in stream:chains functions:functions lines:lines blocks:blocks branch-history:lines; do
		key=${view#*:} view=--${view%:*}
		hsdb report loop "$view" --format json --top 1 | holds ".$key | length == 1"
		hsdb report loop "$view" --format json --percent-limit 50 | holds ".$key | length == 1"
		hsdb report loop "$view" --format json -d other | holds ".$key == []"
		hsdb report loop "$view" --format json -S helper | holds "[.${key}[].hits] | add == 90"
		contains "$(hsdb report loop "$view" --top 1)" "--top 0 shows all"
		hsdb report loop "$view" --format csv | sed 's/"[^"]*"//g' | awk -F, '
			NR == 1 { fields = NF; for (i = 1; i <= NF; i++) if ($i == "hits") hits = i }
			NR == 2 { first = $hits + 0 }
			NF != fields { bad = 1 }
			END { exit bad || (first != 60 && first != 90) }'
	done
}

@test "with no operand it reads perf.data, and writes no database" {
	cd "$BATS_TEST_TMPDIR"
	cp "$BATS_FILE_TMPDIR/loop.data" perf.data
	hsdb report --format json | holds '.chains[0].hits == 60'
	[[ ! -e .hsdb ]]
}

@test "a recording without branch stacks has functions and lines, and says how to get the rest" {
	hsdb report plain.data --functions --format json | holds '.functions[0] | .samples == 3 and .unchained == null'
	hsdb report plain.data --lines --format json | holds '.lines[0].hits == 100'
	[[ $(hsdb report plain.data) == "$(hsdb report plain.data --functions)" ]]
	refuses "record" hsdb report plain.data --stream
	refuses "record" hsdb report plain.data --blocks
	refuses "record" hsdb report plain.data --branch-history
	refuses "--lines" hsdb report loop --blocks --lines
}

@test "long C++ names fit 80 and 160 columns, and keep their ends" {
	cd "$BATS_TEST_TMPDIR"
	local name=_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES5_St9_IdentityIS5_ESt4lessIS5_ESaIS5_EE4findERKS5_
	build_flow "s/helper/$name/"
	sed -i "s/$name/helper/" labels
	loop_script | record_flow perf.data
	local width view
	for width in 80 160; do
		for view in 'report -v' 'report --functions' 'report --lines' 'report --blocks' \
			'report --branch-history' "show --symbol $name perf.data"; do
			# shellcheck disable=SC2086 # a verb and its options
			output=$(COLUMNS=$width hsdb $view)
			contains "$output" ">::find"
			(($(wc -L <<<"$output") <= width))
		done
	done
}
