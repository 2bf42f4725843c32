#!/usr/bin/env bats
# Every view of hsdb diff, on the fixture that diff_fixture.bash defines.
# shellcheck disable=SC2154 # bats sets $stderr

load common
load diff_fixture

setup_file() {
	[[ $(uname -m) == x86_64 ]] || return 0
	common_setup
	make_releases
	sed -E 's/,cycles=[0-9]+//g' old/script | mkperf old/untimed.data
	sed -E 's/,cycles=[0-9]+//g' new/script | mkperf new/untimed.data
	hsdb ingest old/run.data --tag v1
	hsdb ingest new/run.data --tag v2
}

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 code"
	common_setup
	export HSDB_DB=$BATS_FILE_TMPDIR/.hsdb
	ln -s "$BATS_FILE_TMPDIR"/{old,new} .
}

id_of() { # TAG FUNCTION
	hsdb report "$1" --format json | jq -r --arg f "$2" '.chains[] | select(.sites[0].function == $f).id'
}

# The lines from a section's heading to the next.
section() { # TEXT TITLE
	awk -v title="[ $2 ]" '/^\[ / { inside = $0 == title } inside' <<<"$1"
}

@test "a pair of chains has perf's shape, with its id, change and verdict" {
	run -0 hsdb diff v1 v2 --stream
	contains "$output" "
hot chain pair 2: $(id_of v1 slow)  hits +7.50, cycles +25  (runs slower)
           cycles: 25, hits: 30.00%                cycles: 50, hits: 37.50%
        ---------------------------             ---------------------------
                    slow loops.c:16                         slow loops.c:17
                    slow loops.c:14                         slow loops.c:15
                    slow loops.c:13                         slow loops.c:14
                    slow loops.c:12                         slow loops.c:13
    growth: +30.00% of the old run's total; 25.0 -> 50.0 cycles
"
}

@test "each chain is in its section, with its edits and other ids" {
	text=$(diff_text v1 v2 --stream)
	part=$(section "$text" 'Matched hot streams')
	has_line "$part" "hot chain pair 1: $(id_of v2 steady) hits -15.00, cycles +0 (within noise)"
	has_line "$part" "old id: $(id_of v1 steady)"
	part=$(section "$text" 'Hot streams with changed source (*)')
	contains "$part" "hot chain pair 1: $(id_of v2 edited) hits -1.25, cycles +5"
	has_line "$part" '* old loops.c:24 asm("pause");'
	has_line "$part" '* new loops.c:25 asm("xor %eax, %eax");'
	part=$(section "$text" 'Hot streams in old perf data only')
	contains "$part" "hot chain 1: $(id_of v1 retired) hits -9.80"
	has_line "$part" "hot chain 2: $(id_of v1 rare) hits -0.20 (too few samples to tell)"
	part=$(section "$text" 'Hot streams in new perf data only')
	contains "$part" "hot chain 1: $(id_of v2 fresh) hits +18.75"
	has_line "$part" 'cycles: 5, hits: 18.75%'
}

@test "the opening lines give the runs, the event, what was paired and the movers" {
	text=$(diff_text v1 v2 --stream)
	has_line "$text" "# Event 'cycles'"
	has_line "$text" '# Old: v1, 1000 samples'
	contains "$text" "Paired: 90.0% of the old chained hits, and 81.2% of the new."
	contains "$text" 'sampling noise alone'
	has_line "$text" "# $(id_of v2 slow) +7.50 slower slow loops.c:14"
	run -0 hsdb diff v1 v2 --stream -q
	[[ ${lines[0]} == '[ Matched hot streams ]' ]]
}

@test "a site on an edited line gets a star, and only on its own side" {
	mkdir after
	sed '17s/$/ asm("");/' new/loops.c >after/loops.c
	text=$(diff_text v1 v2 --stream --before old --after after -S slow)
	part=$(section "$text" 'Hot streams with changed source (*)')
	has_line "$part" 'slow loops.c:16* slow loops.c:17*'
	has_line "$part" 'slow loops.c:14 slow loops.c:15'
	hsdb diff v1 v2 --stream --before old --after after -S slow --format json |
		holds '[.rows[].new.sites[].changed] == [true, false, false, false]'
}

@test "-v annotates each branch" {
	text=$(diff_text v1 v2 --stream -v)
	has_line "$text" 'slow loops.c:13 (UNCOND cycles:10) slow loops.c:14 (UNCOND cycles:35)'
	has_line "$text" 'slow loops.c:16 (COND_BWD cycles:15) slow loops.c:17 (COND_BWD cycles:15)'
	has_line "$text" 'slow loops.c:12 slow loops.c:13'
}

@test "--top cuts each section of the text, and all rows of the data" {
	run -0 hsdb diff v1 v2 --stream --top 1
	[[ $(grep -c '^hot chain' <<<"$output") == 4 && $(grep -c '^# 1 more row;' <<<"$output") == 2 ]]
	hsdb diff v1 v2 --stream --top 2 --format json | holds '[.rows[].change] == [18.75, -15]'
	hsdb diff v1 v2 --stream -b --format json | holds '[.rows[].change] == [-15, 7.5, -1.25]'
	hsdb diff v1 v2 --stream --percent-limit 35 --format json | holds '[.rows[].change] == [-15, 7.5]'
}

@test "chains in JSON and CSV" {
	hsdb diff v1 v2 --stream --format json | holds '.event == "cycles" and .tags == ["v1", "v2"]
		and .paired == {old: 90, new: 81.25} and .overlap == 73.75 and .scale.factor == 1
		and [.rows[].status] == ["new_only", "moved", "old_only", "same", "changed", "old_only"]
		and (.rows[3] | .verdict == "slower" and .significant and .growth == 30
			and .old.cycles == 25 and .new.hits == 37.5)
		and [.rows[4].edits[] | [.side, .line]] == [["old", 24], ["new", 25]]
		and (.rows[5] | .new == null and .verdict == "too_few" and (.significant | not))'
	run -0 hsdb diff v1 v2 --stream --format csv
	[[ ${#lines[@]} == 7 && ${lines[0]} == status,significant,verdict,growth,old_id,old_ids,old_hits,* ]]
	id=$(id_of v1 rare)
	[[ ${lines[6]} == "old_only,false,too_few,-0.200000,$id,$id,0.200000,32.000000,62,\"rare loops.c:37;rare loops.c:36\",,,,,," ]]
}

@test "a run compared with itself has only matched chains" {
	hsdb diff v1 old/run.data --stream --format json | holds '[.rows[].status] | unique == ["same"]'
	text=$(diff_text v1 v1 --stream)
	has_line "$text" '# No row differs significantly.'
	[[ $(section "$text" 'Matched hot streams' | grep -c 'hits +0.00, cycles +0') == 5 ]]
}

@test "chains and blocks of three runs" {
	text=$(diff_text v1 v2 v1 --stream)
	has_line "$text" '# [0] v1 (Baseline), 1000 samples'
	has_line "$text" 'slow loops.c:16 slow loops.c:17 slow loops.c:16'
	has_line "$text" '[1] hits +7.50, cycles +25 (runs slower)'
	has_line "$(section "$text" 'Matched hot streams')" \
		'cycles: 7, hits: 9.80% not seen cycles: 7, hits: 9.80%'
	hsdb diff v1 v1 v2 --stream --format json | holds '(.steps | length) == 2
		and (.rows[0] | [.runs[].hits] == [null, null, 18.75] and .significant
			and [.steps[].status] == ["absent", "new_only"] and (has("old") | not))'
	hsdb diff v1 v1 v2 --blocks -S slow --format json |
		holds '[.rows[] | [.runs[].cycles]] == [[10, 10, 35], [15, 15, 15]]'
	text=$(diff_text v1 v1 v2 --blocks)
	contains "$text" 'New Stream Diff(cycles%,cycles)/2'
	contains "$text" '20.00% 10 0.00%, 0 - - 32.50%, 25 - -'
}

@test "--blocks has each block's share of the cycles, and its marker" {
	run -0 hsdb diff v1 v2 --blocks
	contains "$output" '  32.50%,   25  '
	contains "$output" '  -7.50%,    0  '
	text=$(diff_text v1 v2 --blocks)
	has_line "$text" '# Sampled Cycles% Avg Cycles New Stream Diff(cycles%,cycles) New Stream Sampled Cycles% New Stream Avg Cycles Verdict [Program Block Range] New Stream Range Hits Diff Function Hits Shared Object Symbol'
	hsdb diff v1 v2 --blocks -q -t '|' | cut -d'|' -f1-5,7- | diff - <(
		cat <<-'EOF'
			||[block not in old stream]|1.50%|2|[loops.c:31 -> loops.c:32]||+18.75|18.75%|loops|fresh
			10.67%|4|-6.67%,    0|||[loops.c:3 -> loops.c:4]|[loops.c:4 -> loops.c:5]|-15.00|40.00%|loops|steady
			9.15%|7|[block not in new stream]|||[loops.c:30 -> loops.c:31]||-9.80|9.80%|loops|retired
			20.00%|10|32.50%,   25|||[loops.c:12 -> loops.c:13]|[loops.c:13 -> loops.c:14]|+7.50|30.00%|loops|slow
			6.67%|5|-2.92%,    0|||[loops.c:21 -> loops.c:22]|[loops.c:22 -> loops.c:23]|-1.25|20.00%|loops|edited
			0.85%|32|[block not in new stream]|||[loops.c:36 -> loops.c:37]||-0.20|0.20%|loops|rare
			16.00%|6|-10.00%,    0|||[loops.c:5 -> loops.c:7]|[loops.c:6 -> loops.c:8]|+0.00|40.00%|loops|steady
			30.00%|15|-7.50%,    0|||[loops.c:14 -> loops.c:16]|[loops.c:15 -> loops.c:17]|+0.00|30.00%|loops|slow
			||[block not in old stream]|2.25%|3|[loops.c:33 -> loops.c:35]||+0.00|18.75%|loops|fresh
			6.67%|5|[block changed in new stream]|7.50%|10|[loops.c:23 -> loops.c:25]|[loops.c:24 -> loops.c:26]|+0.00|20.00%|loops|edited
		EOF
	)
	[[ $(hsdb diff v1 v2 --blocks -q -t , | awk -F, '{ print NF }' | sort -u) == 12 ]]
	contains "$text" '9.15% 7 [block not in new stream] - - less often'
	contains "$text" '20.00% 10 32.50%, 25 - - slower [loops.c:12 -> loops.c:13]'
}

@test "blocks in JSON and CSV" {
	hsdb diff v1 v2 --blocks --format json | holds '(.rows | length) == 10 and
		(.rows[3] | .old.sampled_cycles == 20 and .new.sampled_cycles == 52.5 and .old.count == 600
			and .new.start.line == 13 and .function_hits == [30, 37.5] and .verdict == "slower")
		and .rows[9].status == "changed" and .rows[0].old == null'
	run -0 hsdb diff v1 v2 --blocks --format csv -S rare
	start=$(nm old/loops | sed -n 's/^0*\(.*\) T rare$/0x\1/p')
	[[ ${lines[1]} == "old_only,false,too_few,-0.200000,rare,loops,loops.c:36,loops.c:37,$start,$(printf 0x%x $((start + 1))),8,0.200000,32.000000,0.853333,0.200000,0.000000,0 0 0 0 0 8 0 0 0 0 0 0,,,,,,,,,,,,," ]]
}

@test "-c cycles groups blocks under their functions, hottest first" {
	diff_text v1 v2 -c cycles -q | sed -E 's/ (noise|too few|slower|hotter|colder|[a-z]+ often) .*//' |
		diff - <(
			cat <<-'EOF'
				40.00% steady (loops)
				[loops.c:3 -> loops.c:4] 4 4 +0
				[loops.c:5 -> loops.c:7] 6 6 +0
				30.00% slow (loops)
				[loops.c:12 -> loops.c:13] 10 35 +25
				[loops.c:14 -> loops.c:16] 15 15 +0
				20.00% edited (loops)
				[loops.c:23 -> loops.c:25] 5 10 changed +5
				[loops.c:21 -> loops.c:22] 5 5 +0
				18.75% fresh (loops)
				[loops.c:31 -> loops.c:32] - 2 new only
				[loops.c:33 -> loops.c:35] - 3 new only
				9.80% retired (loops)
				[loops.c:30 -> loops.c:31] 7 - old only
				0.20% rare (loops)
				[loops.c:36 -> loops.c:37] 32 - old only
			EOF
		)
	diff <(hsdb diff v1 v2 --basic-block) <(hsdb diff v1 v2 -c cycles)
}

@test "--cycles-hist adds the spread and a histogram" {
	text=$(diff_text v1 v2 -c cycles --cycles-hist)
	contains "$text" '[loops.c:3 -> loops.c:4] 4 4 +0 noise ±2.0 ·█·█········ ±2.0 ·█·█········'
	contains "$text" '10 35 +25 slower ±0.0 ····█······· ±0.0 ······█·····'
	hsdb diff v1 v2 -c cycles --cycles-hist --format json | holds '.rows[0] |
		(.stddev[0] | near(2; 0.01)) and .histogram[1] == [0, 400, 0, 400, 0, 0, 0, 0, 0, 0, 0, 0]'
}

@test "without cycles there are counts, dashes and a reason" {
	for view in --stream --blocks --basic-block; do
		contains "$(diff_text old/untimed.data new/untimed.data $view)" \
			'No cycles in old/untimed.data, new/untimed.data: the branches were not timed'
	done
	contains "$(diff_text old/untimed.data new/untimed.data --blocks)" '- - - - - 600 1200 hotter'
	contains "$(diff_text v1 new/untimed.data -c cycles)" '[loops.c:12 -> loops.c:13] 10 600 - 1200 -'
	text=$(diff_text old/untimed.data new/untimed.data --stream)
	has_line "$text" 'cycles: -, hits: 30.00% cycles: -, hits: 37.50%'
	contains "$text" ' hits +7.50 ('
}

@test "functions go by the size of their change, and a vanished one is not last" {
	diff_text v1 v2 -q --scale none | diff - <(
		cat <<-'EOF'
			+18.75% hotter loops [.] fresh
			40.00% -15.00% noise loops [.] steady
			9.80% colder loops [.] retired
			30.00% +7.50% hotter loops [.] slow
			20.00% -1.25% hotter loops [.] edited
			0.20% too few loops [.] rare
		EOF
	)
	has_line "$(diff_text v1 v2 --top 2)" '# 4 more rows; --top 0 shows all'
	[[ $(hsdb diff v1 v2 -o 1 -t , | cut -d, -f4 | tail -2 | xargs) == '[.] retired [.] rare' ]]
}

@test "functions in JSON and CSV, and by other keys" {
	hsdb diff v1 v2 v1 -c ratio -F --format json | holds '.event == "cycles" and
		(.functions[0] | .symbol == "fresh" and .dso == "loops" and .hits == [null, 18.75, null])
		and (.functions[3] | .values == [null, 2, 1] and .significant
			and .formulas[1] == "600000 / 300000" and .verdicts[2] == "noise")'
	run -0 hsdb diff v1 v2 -S slow --format csv
	[[ ${lines[0]} == symbol,dso,srcline,significant,old_hits,old_samples,old_period,new_hits,new_samples,new_period,value,verdict,growth ]]
	[[ ${lines[1]} == slow,loops,,true,30.000000,300,300000,37.500000,600,600000,7.500000,hotter,* ]]
	hsdb diff v1 v2 -s dso -S slow,edited --format json |
		holds '[.functions[] | [.dso, .symbol, .hits]] == [["loops", null, [50, 56.25]]]'
	hsdb diff v1 v2 -s symbol,srcline -S slow --format json |
		holds '[.functions[] | [.srcline, .hits]] == [["loops.c:13", [30, 37.5]]]'
}

@test "three runs get a legend and numbered columns" {
	text=$(diff_text v1 v2 v1 -c delta)
	has_line "$text" '# [1] v2, 1600 samples'
	has_line "$text" '# Baseline/0 Delta/1 Verdict/1 Delta/2 Verdict/2 Shared Object Symbol'
}

@test "-b drops one-sided rows, from the baseline's total too, as perf does" {
	[[ $(hsdb diff v1 v2 -b -q -t ' ' | cut -d' ' -f1,2 | xargs) == '44.44 -15.00% 33.33 +7.50% 22.22 -1.25%' ]]
}

@test "periods are per recording where a run has repeats" {
	sed 's/repeat=300/repeat=500/' old/script | mkperf again.data
	hsdb ingest --db db old/run.data again.data --tag twice
	hsdb diff --db db twice new/run.data -c ratio -S slow --format json |
		holds '.functions[0] | .periods == [400000, 600000] and .values[1] == 1.5'
}

@test "every shared event gets a section" {
	for run in a:instructions b:branches; do
		mkperf "${run%:*}.data" <<-EOF
			event cycles branches=none
			event ${run#*:} branches=none
			event cache-misses branches=none
			elf old/loops
			sample slow
			use ${run#*:}
			sample rare
			use cache-misses
			sample steady repeat=2
		EOF
	done
	[[ $(hsdb diff a.data b.data | grep -oE "^# Event .*|\[\.\] .*" | xargs) == '# Event cycles [.] slow # Event cache-misses [.] steady' ]]
	[[ $(hsdb diff a.data b.data -e cycles | grep -c '^# Event') == 1 ]]
	hsdb diff a.data b.data --format json | holds '.event == "cache-misses"'
	refuses 'perf record -b' hsdb diff a.data b.data --stream
}

@test "the operands default to perf.data.old and perf.data" {
	refuses perf.data.old hsdb diff
	cp old/run.data perf.data.old && cp new/run.data perf.data
	hsdb diff --db none --format json | holds '.tags == ["perf.data.old", "perf.data"]'
	hsdb diff v2 --format json | holds '.tags == ["perf.data.old", "v2"]'
	[[ ! -e none ]]
}

@test "a renamed program gets a hint" {
	cp new/loops loops-2
	sed '1c elf loops-2' new/script | mkperf renamed.data
	contains "$(diff_text v1 renamed.data)" 'nothing in loops-2; -s symbol'
	contains "$(diff_text v1 renamed.data -s symbol)" '30.00% +7.50%'
}

@test "every view fits 80 and 160 columns with long names, and keeps their ends" {
	name=a_very_long_namespace_$(printf 'and_more_%.0s' {1..20})method
	sed "s/slow/$name/" old/loops.c >long.c
	gcc -O1 -g -fcf-protection=none -fomit-frame-pointer -o long long.c
	sed "1c elf long
		s/slow/$name/g" old/script | mkperf long.data
	for columns in 80 160; do
		for view in '' --stream '--stream -v' --blocks '-c cycles --cycles-hist'; do
			for third in '' long.data; do
				# shellcheck disable=SC2086
				COLUMNS=$columns run -0 hsdb diff $view long.data long.data $third
				(($(LC_ALL=C.UTF-8 wc -L <<<"$output") <= columns))
				contains "$output" method
			done
		done
	done
	contains "$(hsdb diff --stream long.data long.data)" "$name long.c:16"
}

@test "a flag that is wrong, or that the view would ignore, is refused" {
	refuses 'no such method' hsdb diff v1 v2 -c median
	for weights in '' :1 :0,1 :1,x :1,2,3 :1,99999999999; do
		refuses 'wdiff:1,2' hsdb diff v1 v2 -c wdiff$weights
	done
	refuses "'comm' is not a key" hsdb diff v1 v2 -s dso,comm
	refuses order hsdb diff v1 v2 -o 2
	refuses '-c cycles' hsdb diff v1 v2 --cycles-hist
	refuses --blocks hsdb diff v1 v2 --stream --blocks
	refuses --stream hsdb diff v1 v2 --stream -c ratio
	refuses --period hsdb diff v1 v2 --blocks -p
	refuses --before hsdb diff v1 v2 --before old
	refuses separate hsdb diff v1 v2 -t .
	refuses v3 hsdb diff v1 v3
}

@test "--significant leaves out the rows that are noise or too rare, in every view" {
	hsdb diff v1 v2 --stream --significant --scale none --format json |
		holds '[.rows[] | (.old // .new).sites[0].function] | sort == ["edited", "fresh", "retired", "slow"]'
	hsdb diff v1 v2 --significant --scale none --format json |
		holds '[.functions[].symbol] | sort == ["edited", "fresh", "retired", "slow"]'
	hsdb diff v1 v2 --blocks --significant --format json | holds '.rows != [] and all(.rows[]; .significant)'
	run -0 hsdb diff v1 v1 --stream --significant
	contains "$output" 'No row differs significantly.'
	[[ $output != *'hot chain'* ]]
}

@test "runs of different recorders get a warning" {
	sed '1i event cycles software' new/script | mkperf software.data
	run -0 --separate-stderr hsdb diff v1 software.data
	contains "$stderr" "software.data: recorded by hsdb's software recorder, but v1 by perf"
	run -0 --separate-stderr hsdb diff software.data software.data
	[[ $stderr != *'recorded by'* ]]
}

@test "-s srcline keeps a shifted line in one row" {
	hsdb diff v1 v2 -s srcline --scale none --format json >diff.json
	holds '.functions[] | select(.srcline == "loops.c:4") |
		.old_srcline == "loops.c:3" and .samples == [400, 400] and .verdicts[1] == "noise"' <diff.json
	has_line "$(diff_text v1 v2 -s srcline --scale none)" '30.00% +7.50% hotter loops.c:13 (was 12)'
	sed 's/ repeat=/ repeat=1/' old/script | mkperf longer.data
	hsdb diff v1 v2 longer.data -s srcline --format json |
		holds 'any(.functions[]; .samples == [300, 600, 1300] and .srcline == "loops.c:12")'
}

@test "a diff whose top rows cancel out ends with a command for explain, and no other does" {
	sed -E 's/(slow repeat=)300/\1100/; s/(edited repeat=)200/\1400/' old/script | mkperf $'moved\n.data'
	sed -E 's/(slow repeat=)300/\1600/' old/script | mkperf slower.data
	local view
	for view in --sort=symbol --stream --blocks; do
		run -0 --separate-stderr hsdb diff v1 $'moved\n.data' $view --scale none
		[[ ${lines[-1]} == "# The top rows cancel out. For the net change: hsdb explain v1 'moved'\$'\\012''.data' --scale none" ]]
		[[ $(hsdb diff v1 slower.data $view) != *explain* ]]
	done
	eval "${lines[-1]#*change: }"
	[[ $(hsdb diff v1 $'moved\n.data' --scale none -q) != *explain* ]]
}
