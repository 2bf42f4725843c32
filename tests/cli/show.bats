#!/usr/bin/env bats
# hsdb show. The expected figures follow from the table in flow.bash.
# shellcheck disable=SC2016 # jq's variables

load common
load flow

# Run "first" has the loop, "second" has it with a slower helper, and "third" has only the stairs.
setup_file() {
	common_setup
	build_flow
	objdump -d --no-show-raw-insn flow >objdump.txt
	loop_script | record_flow first.data
	loop_script 60 30 10 20 | record_flow second.data
	echo 'sample @stairs repeat=5 @at_spin>@stairs,times=4' | record_flow third.data
	local tag
	for tag in first second third; do
		hsdb ingest "$tag.data" --tag "$tag"
	done
	EVEN=$(hsdb report first --format json | jq -r '.chains[] | select(.hits == 30).id')
	export EVEN
	mkdir gone
	mv flow ./*.data gone
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

@test "a chain is listed in execution order, with branches taken and not taken" {
	hsdb show "$EVEN" first --format json | holds '.chain.cycles == 14 and (.ipc | near(8 / 14; 1e-5))
		and (.paths | length) == 1 and .paths[0].instructions == 8
		and [.paths[0].ranges[] | [.block.cycles, .ipc, .mispredicted]] == [[4, 1.5, null], [10, 0.2, 0]]
		and [.paths[0].ranges[].basic_blocks[] | [.start_address, .branch_type, .taken, (.instructions | length)]]
			== [[$top, "COND_FWD", false, 3], [$even, null, false, 1], [$join, "CALL", true, 2],
				[$helper, "RET", true, 2]]
		and (.paths[0].ranges[0].basic_blocks[0].taken_rate | near(100 * 130 / 190; 1e-4))' \
		--arg top "$(address at_top)" --arg even "$(address at_even)" \
		--arg join "$(address at_join)" --arg helper "$(address helper)"
}

@test "the text has source, instructions and figures" {
	output=$(hsdb show "${EVEN:0:6}" first | tr -s ' ')
	contains "$output" "cycles: 14, hits: 30.00%, executions: 2.1K, instructions: 8, IPC: 0.57"
	contains "$output" "range 1 of 2: main flow.s:$(line at_top) -> flow.s:$(line at_call) [flow]
 cycles: 4.0, IPC: 1.50, count: 60, branch: CALL, mispredicted: -"
	contains "$output" "jne $(address at_join) ; not taken (68.4% taken in the run)"
	contains "$output" " $(address helper) <helper> ; taken"
	contains "$output" "flow.s:$(line helper) helper: imul %edx, %edx
 90.00% $(address helper | cut -c3-): imul"
}

@test "a function's basic blocks have counts, taken rates and mispredictions" {
	hsdb show --symbol main first --format json | holds '.functions[0] | .hits == 10
		and [.basic_blocks[].count] == [10, 190, 60, 190, 190, 10, 0]
		and (.basic_blocks[1].mispredicted | near(100 * 60 / 130; 1e-4))
		and (.basic_blocks[4] | .branch_type == "COND_BWD" and (.taken_rate | near(100 * 180 / 190; 1e-4)))
		and .basic_blocks[6].taken_rate == null'
	run -0 hsdb show --symbol main first
	contains "$output" "basic block $(address at_top), count: 190"
	contains "$output" "; taken 68.4%, mispredicted 46.2%"
	contains "$output" "... 1 basic block"
	contains "$(hsdb show --symbol main first -v)" "basic block $(address at_dead), count: 0"
}

@test "instructions and basic blocks agree with objdump" {
	local name expected
	for name in main stairs; do
		# A block starts the function, follows a branch, or is the target of a jump.
		expected=$(awk -v name="<$name>:" '
			$2 == name { inside = 1; next }
			inside && $2 == "ret" { inside = 2 }
			inside {
				at[++count] = substr($1, 1, length($1) - 1)
				if (count == 1 || after) starts[at[count]] = 1
				after = $2 ~ /^(j|call|ret)/
				if ($2 ~ /^j/) starts[$3] = 1
				if (inside == 2) exit
			}
			END { for (i = 1; i <= count; i++) printf "%s0x%s", at[i] in starts ? "|" : " ", at[i] }' objdump.txt)
		[[ $expected == \|0x*\|0x* ]]
		[[ $(hsdb show --symbol "$name" --format json | jq -j '.functions[0].basic_blocks[] |
			"|" + ([.instructions[].address] | join(" "))') == "$expected" ]]
	done
}

@test "the default run is the last that has it" {
	hsdb show "$EVEN" --format json | holds '.tag == "second" and .chain.cycles == 24'
	hsdb show --symbol helper --format json | holds '.tag == "second"'
	hsdb show --symbol stairs --format json | holds '.tag == "third"'
}

@test "a recording can stand for a run, and one without its binary still has its ranges" {
	hsdb show "$EVEN" gone/first.data --binary gone/flow --format json | holds '.chain.cycles == 14'
	local id
	id=$(hsdb report gone/third.data --format json | jq -r '.chains[0].id')
	contains "$(hsdb show "$id" gone/third.data)" "the code was not found"
	[[ $(hsdb show "$id" gone/third.data --format csv | wc -l) == 2 ]]
}

@test "the shared options choose ranges and basic blocks" {
	hsdb show "$EVEN" -S helper --format json | holds '[.paths[0].ranges[].block.symbol] == ["helper"]'
	hsdb show --symbol main --top 1 --format json |
		holds '[.functions[0].basic_blocks[].start_address] == [$at]' --arg at "$(address at_exit)"
	refuses "main" hsdb show --symbol main -d other
}

@test "CSV has a row for each instruction" {
	run -0 hsdb show "$EVEN" first --format csv
	[[ ${#lines[@]} == 9 && ${lines[0]} == variant,range,cycles,ipc,symbol,* ]]
	contains "${lines[8]}" "1,2,10.000000,0.200000,helper,flow,$(address helper),$(address at_return),ret"
}

@test "what cannot be shown is refused, with a suggestion" {
	refuses "did you mean 'helper'" hsdb show --symbol hepler
	refuses "did you mean 'helper'" hsdb show --symbol hepler first
	refuses "third" hsdb show --symbol helper third
	refuses "$EVEN" hsdb show "$EVEN" third
	refuses "xyz" hsdb show xyz
	refuses "--symbol" hsdb show
	refuses "one run" hsdb show --symbol main first second
}

@test "without branch stacks a function has hits and no counts" {
	cd "$BATS_TEST_TMPDIR"
	build_flow
	echo 'sample @at_join repeat=3' | record_flow plain.data 'event cycles branches=none'
	hsdb show --symbol main plain.data --format json |
		holds '[.functions[0].basic_blocks[] | select(.hits > 0) | [.hits, .count, .taken_rate]] == [[100, null, null]]'
	contains "$(hsdb show --symbol main plain.data)" "count: -, hits: 100.00%"
}
