#!/usr/bin/env bats
# hsdb explain, and the options that check adds to it, on known edits of tests/programs/catalogue.
# The true cost of an edit is the change in the modelled cycles of the whole trace.
# shellcheck disable=SC2016

load common

# release TAG SED-SCRIPT [COMPILER-FLAG...]: edits, builds, records with call stacks, and ingests.
release() {
	local seed flags=(-O1 -g "-Wl,-z,now" "${@:3}")
	cp -r "$ROOT/tests/programs/catalogue" "$1"
	sed -i "$2" "$1"/*.[ch]
	(cd "$1" && cc "${flags[@]}" -shared -fPIC -o libtitles.so titles.c &&
		cc "${flags[@]}" -o catalogue main.c -L. -ltitles -Wl,-rpath,"$PWD")
	for seed in 1 2 3; do
		tracesim -f work -k -r 400 -d 16 -s $seed -o "$1/$seed.data" -g "$1/truth" -- "$1/catalogue"
	done
	hsdb ingest "$1"/?.data --tag "$1" 2>/dev/null
}

# flat TAG RELEASE SAMPLES...: one recording without stacks for each argument, as in "weigh:90 bind:10".
flat() {
	local samples entry count=0
	for samples in "${@:3}"; do
		((++count))
		{
			echo "event cpu-clock branches=none"
			echo "elf $(cc -print-file-name=libc.so.6 | xargs realpath)"
			echo "elf $2/catalogue"
			for entry in $samples; do echo "sample ${entry%:*} repeat=${entry##*:}"; done
		} | mkperf "$1-$count.data"
	done
	hsdb ingest "$1"-?.data --tag "$1" 2>/dev/null
}

# true_growth OLD NEW
true_growth() {
	awk -F'\t' '{ sum[FILENAME == ARGV[1]] += $5 } END { print 100 * (sum[0] / sum[1] - 1) }' "$1/truth" "$2/truth"
}

# line_of TAG/FILE TEXT
line_of() {
	grep -nF -- "$2" "$1" | cut -d: -f1
}

# one_finding OLD NEW FILTER [JQ-OPTION...]: it has the true growth, and FILTER holds of it.
one_finding() {
	hsdb explain "$1" "$2" --format json |
		holds '(.findings | length) == 1 and (.findings[0] | (.growth / $growth | near(1; 0.2)) and '"$3)" \
			--argjson growth "$(true_growth "$1" "$2")" "${@:4}"
}

# Edits that leave the instructions as they were.
harmless='s/\bsum\b/total/g; s/page \* 2/2 * page/; s/\blend\b/lend_out/; 1a/* A new line. */'
in_loop='/^STEP count_spaces/,/^}/s/i < length/i < strlen(text + i) + i - 3/'

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
	release base ''
	release strlen "$harmless"$'\n'"$in_loop"
	release shelves "$harmless"$'\n''s/SHELVES 32/SHELVES 2/'
	release twice "$harmless"$'\n''s/^\tstate += weigh(state);/&\n\tstate += return_title(state + 1);/'
	release both "$in_loop"'; s/page < passes/page < passes \/ 8/'
	release extracted '/^STEP weigh/,/^}/{s/^STEP weigh(unsigned state)/STEP weigh_pages(unsigned state)/
		s/^}/}\nSTEP weigh(unsigned state)\n{\n\treturn weigh_pages(state) + 1;\n}/}
		s/^STEP find_title/static inline __attribute__((always_inline)) unsigned find_title/'
	release calls 's/^\tstate += weigh(state);/&\n\tfor (int k = 0; k < 6; k++) state += count_capitals(title + k);/'
	release library 's/i < length; i++)$/i < length; i++) \/* loop *\//
		s/^\t\tcapitals = capitals \* 3/\t\tcapitals = capitals * 77777 \/ (unsigned)length/'
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

@test "time in a library is charged to the line that called it" {
	one_finding base strlen '.function == "count_spaces" and .through[0] == "strlen" and
		.at.line == $line and .at.changed and [.edits[].line] == [$line] and .verdict == "slower" and
		.low < .growth and .growth < .high' --argjson line "$(line_of strlen/main.c 'strlen(text')"
}

@test "the text leads with the total and the edit, and fits 80 columns" {
	COLUMNS=80 run -0 hsdb explain base strlen
	[[ ${lines[0]} =~ ^Total:\ \+[0-9.]+%\ \(.*\)\.\ 1\ slower,\ 0\ faster\.$ ]]
	contains "${lines[1]}" "count_spaces  main.c:$(line_of strlen/main.c 'strlen(text')"
	contains "$output" "- for (size_t i = 0; i < length; i++)"
	contains "$output" "+ for (size_t i = 0; i < strlen(text + i) + i - 3; i++)"
	contains "$output" "within noise"
	(($(wc -L <<<"$output") <= 80))
	run -0 bash -c "$(hsdb explain base strlen --format json | jq -r '.findings[0].show')"
	contains "$output" "strlen(text"
}

@test "a macro in a header without code is the cause of what the code that names it gained" {
	one_finding base shelves '.function == "find_title" and .verdict == "more_often" and
		(.at.changed | not) and (.chains | length) > 0 and
		[.edits[] | [.file, .line]] == [["sizes.h", $line]]' --argjson line "$(line_of shelves/sizes.h 'SHELVES 2')"
}

@test "an edit that makes three functions run more often is one finding" {
	one_finding base twice '(.functions | sort) == ["dust", "mend", "recall"] and .edits[0].line == $line' \
		--argjson line "$(line_of twice/main.c 'return_title(state + 1)')"
}

@test "the same edits backwards are savings, and pass" {
	local tag
	for tag in strlen shelves twice; do
		one_finding $tag base '.growth < 0 and (.edits | length) > 0'
		run -0 hsdb check $tag base
	done
}

@test "an unrelated saving does not excuse a regression, and findings add up" {
	hsdb explain base both --format json | holds '
		([.findings[] | [.function, .growth > 0]] | sort) == [["count_spaces", true], ["weigh", false]] and
		(([.findings[].growth] | add) + .rest - .total.scaled | near(0; 0.0001)) and
		.total.low < $growth and $growth < .total.high' --argjson growth "$(true_growth base both)"
	hsdb explain base both --top 1 --format json |
		holds '(.findings | length) == 1 and (.findings[0].growth + .rest - .total.scaled | near(0; 0.0001))'
	run -1 hsdb check base both
}

@test "nor does a saving in its own callee, or a function that is gone" {
	local slower='s/^\tstate = recall(state) + 1;/&\n\tfor (unsigned k = 0; k < passes; k++) state ^= state >> k;/'
	local faster='s/^FILLER(dust, 29)/STEP dust(unsigned state)\n{\n\tfor (unsigned i = 0; i < passes \/ PART; i++)\n\t\tstate = state * 29 + i;\n\treturn state;\n}/'
	release callee-base "${faster/PART/1}"
	release callee "$slower; ${faster/PART/20}; s/return dust(state) + 1/return dust(state) + 2/"
	hsdb explain callee-base callee --format json |
		holds '[.findings[] | [.function, .growth > 0]] | sort == [["dust", false], ["return_title", true]]'
	release swapped '/^STEP weigh/,/^}/d; /state += weigh/d; s/^\tstate += bind(state);/\tstate += audit(state) + bind(state);/
		s/^STEP find_title/STEP audit(unsigned seed)\n{\n\twhile (seed % 32 != 31)\n\t\tseed = seed * 33 + 1 + passes * 32;\n\treturn seed;\n}\n&/'
	hsdb explain base swapped --format json | holds '[.findings[] | [.function, .growth > 0, .at.side, .at.file]] | sort ==
		[["audit", true, "new", "main.c"], ["weigh", false, "old", "main.c"]]'
}

@test "one build passes against itself when only one run has callers" {
	local samples
	samples=$(awk -F'\t' '$5 && $1 != "libtitles.so" { print $1 ":" $3 ":" 4 * $5 }' strlen/truth)
	flat no-callers strlen "$samples"
	run -0 hsdb check no-callers strlen -d catalogue,libc.so.6 --threshold 2
	run -0 hsdb check strlen no-callers -d catalogue,libc.so.6 --threshold 2
}

@test "code that was wrapped or inlined is no regression, with callers, without, or without DWARF" {
	local tag samples
	run -0 hsdb check base extracted --threshold 2
	for tag in base extracted; do
		samples=$(awk -F'\t' '$1 == "catalogue" && $5 { print "catalogue:" $3 ":" 4 * $5 }' $tag/truth)
		flat flat-$tag $tag "$samples"
		cp -r $tag bare-$tag && strip -g bare-$tag/catalogue
		flat bare-$tag bare-$tag "$samples"
	done
	run -0 hsdb check flat-base flat-extracted --threshold 2
	run -0 hsdb check bare-base bare-extracted --threshold 2
	hsdb diff bare-base bare-extracted --format json | holds 'any(.functions[]; .symbol == "work" and .significant)'
}

@test "without source text the edit is still placed, and without DWARF the function is named" {
	hsdb ingest base/?.data --tag hashed-base --no-source 2>/dev/null
	hsdb ingest strlen/?.data --tag hashed-strlen --no-source 2>/dev/null
	hsdb explain hashed-base hashed-strlen --format json | holds '
		(.findings[0].edits[0] | .line == $line and .text == null) and any(.notes[]; contains("--before"))' \
		--argjson line "$(line_of strlen/main.c 'strlen(text')"
	release plain-base '' -g0
	release plain-strlen "$in_loop" -g0
	one_finding plain-base plain-strlen '.function == "count_spaces" and .through[0] == "strlen" and .at.line == null'
	run -0 hsdb explain plain-base plain-strlen
	contains "$output" "build with -g"
}

@test "where no edit has evidence, none is named" {
	release flags "$harmless"$'\n''s/^STEP weigh/STEP WEIGH weigh/; s/^#define STEP.*/&\n#ifndef WEIGH\n#define WEIGH\n#endif/'
	cp -r flags slow-flags
	(cd slow-flags && cc -O1 -g -Wl,-z,now '-DWEIGH=__attribute__((optimize("O0")))' -o catalogue main.c -L. -ltitles -Wl,-rpath,"$PWD")
	tracesim -f work -k -r 1200 -d 16 -o slow-flags/1.data -g slow-flags/truth -- slow-flags/catalogue
	run -0 hsdb explain flags slow-flags/1.data
	contains "${lines[1]}" " weigh "
	contains "$output" "no edit is a likely cause"
}

@test "--own moves the line to the code that it names" {
	one_finding base library '.function == "count_capitals" and .dso == "libtitles.so"'
	hsdb explain base library --own main.c --format json |
		holds '.findings[0] | .function == "work" and .through[0] == "count_capitals" and .edits == []'
	hsdb explain base library --own 'libtitles.*' --format json | holds '.findings[0].function == "count_capitals"'
	run -0 hsdb explain base library --own nothing
	contains "$output" "warning: nothing: --own names no"
}

@test "cost that the chosen code causes in a library is its own, and a pass says what grew outside" {
	run -1 hsdb check base strlen -d catalogue,libtitles.so
	run -1 hsdb check base calls -d catalogue
	run -1 hsdb check base strlen -S count_spaces
	run -0 hsdb check base library -d catalogue
	contains "$output" "grew outside the chosen code"
	hsdb check base strlen -S weigh --format json |
		holds '.passed and (.outside / $growth | near(1; 0.2))' --argjson growth "$(true_growth base strlen)"
}

@test "--accept lets a known regression through, up to its limit, and says so" {
	run -0 hsdb check base strlen --accept count_spaces
	contains "$output" "Accepted"
	hsdb check base strlen --accept count_spaces=100 --total 5 --format json |
		holds '.passed and .findings == [] and .excused[0].symbol == "count_spaces" and .excused[0].excuse == "accepted"'
	run -1 hsdb check base strlen --accept count_spaces=1
	run -1 hsdb check base strlen --accept count_space
	contains "$output" "warning: count_space: no regression is in this function"
	refuses "count_spaces=lots" hsdb check base strlen --accept count_spaces=lots
}

@test "--total catches a slowdown that is spread over everything" {
	release longer 's/passes = 40/passes = 50/; s/TITLES 24/TITLES 30/'
	run -0 hsdb check base longer --threshold 3
	contains "$output" "spread over everything"
	run -1 hsdb check base longer --threshold 3 --total 10
	contains "${lines[0]}" "FAIL: the total grew by 10% or more"
	run -0 hsdb check base longer --threshold 3 --total 40
}

@test "a suite pairs tags by what the star matches, and has one exit status" {
	local pair
	export HSDB_DB=$BATS_TEST_TMPDIR/db
	for pair in base:main/a base:main/b base:pr/a strlen:pr/b base:pr/c; do
		hsdb ingest "${pair%:*}"/?.data --tag "${pair#*:}" 2>/dev/null
	done
	run -1 --separate-stderr hsdb check 'main/*' 'pr/*'
	[[ ${lines[0]} == "FAIL: 1 of 2 benchmarks regressed" ]]
	contains "${lines[1]}" "from main/b to pr/b"
	# shellcheck disable=SC2154
	contains "$stderr" "pr/c: not compared, since there is no run main/c"
	run -1 --separate-stderr hsdb check 'main/*' 'pr/*' --format json
	holds '(.passed | not) and [.suite[] | [.new, .passed]] == [["pr/a", true], ["pr/b", false]]' <<<"$output"
	run -1 --separate-stderr hsdb check 'main/*' 'pr/*' --format csv
	[[ ${lines[0]} == *,show,old,new && ${lines[1]} == *,main/b,pr/b ]]
	run -0 hsdb check 'pr/*' 'main/*'
	hsdb explain 'main/*' 'pr/*' --format json | holds '[.suite[].findings | length] == [0, 1]'
	refuses "no run that it matches" hsdb check 'main/*' 'next/*'
	refuses "one * in each" hsdb check 'main/*' pr/a
}

@test "SARIF puts the result on the edit, by its path in the tree" {
	cd shelves
	hsdb explain base shelves --db ../.hsdb --format sarif | holds '.version == "2.1.0" and
		(.runs[0] | .tool.driver.name == "hsdb" and (.results | length) == 1 and (.results[0] |
		.ruleId == "slower" and .level == "warning" and (.message.text | contains("find_title")) and
		.locations[0].physicalLocation == {artifactLocation: {uri: "sizes.h"}, region: {startLine: $line}} and
		.relatedLocations[0].physicalLocation.artifactLocation.uri == "main.c"))' \
		--argjson line "$(line_of sizes.h 'SHELVES 2')"
	run -1 hsdb check base shelves --db ../.hsdb --format sarif
	holds '[.runs[0].results[].level] == ["error"]' <<<"$output"
}

@test "CSV has a line for each finding, and source stays text in Markdown" {
	run -0 hsdb explain base shelves --format csv
	[[ ${lines[0]} == old,new,growth,low,high,verdict,function,dso,file,line,edit_file,edit_line,* ]]
	contains "${lines[1]}" ",find_title,catalogue,main.c,"
	((${#lines[@]} == 2))
	release 'odd`tag' 's/SHELVES 32/SHELVES 2 \/* ``` <b> *\//'
	run -0 hsdb explain base 'odd`tag' --format markdown
	[[ ${lines[0]} == '### From `base` to `` odd`tag ``' ]]
	contains "$output" $'  ````diff\n  - #define SHELVES 32\n  + #define SHELVES 2 /* ``` <b> */\n  ````\n'
}

@test "samples without an own frame are one finding, and do not set the scale" {
	local own='bind:1000 stamp:1000 label:1000 renew:1000 mend:1000'
	flat quiet base "$own malloc:100 free:100 realloc:100 calloc:100 qsort:100 rand:100 puts:100 getenv:300"
	flat busy shelves "$own malloc:200 free:200 realloc:200 calloc:200 qsort:200 rand:200 puts:200 getenv:800"
	hsdb explain quiet busy --format json | holds '.scale.factor == 1 and (.findings | length) == 1 and
		(.findings[0] | .runtime and .function == "libc.so.6" and (.growth | near(20; 0.001)) and (.through | length == 1 and (.[0] | endswith("getenv")))) and
		any(.notes[]; contains("perf record -g"))'
}

@test "a program that lives in its libraries is scaled by them, so a halved total blames nothing" {
	local rest='malloc:400 free:400 realloc:400 calloc:400 qsort:400 rand:400 bind:20 stamp:20 label:20'
	flat slow base "$rest weigh:2460"
	flat quick shelves "$rest weigh:10"
	hsdb explain slow quick --format json | holds '.scale.factor == 1 and [.findings[].function] == ["weigh"]'
	rest='malloc:25 free:25 realloc:25 calloc:25 qsort:25 rand:25 bind:25 stamp:25 label:25 renew:25'
	flat brief-slow base "$rest weigh:260"
	flat brief-quick shelves "$rest weigh:10"
	hsdb explain brief-slow brief-quick --format json | holds '.scale.factor == 1 and [.findings[].function] == ["weigh"]'
}

# address_of TAG TEXT: of the first instruction of the line of main.c that has the text.
address_of() {
	local at
	at=$(objdump -dl "$1/catalogue" | grep -A1 -E "main.c:$(line_of "$1/main.c" "$2")( |$)" | grep -m1 -oE '^ +[0-9a-f]+:')
	echo "catalogue:0x${at//[ :]/}"
}

@test "a new line stands out in a function that is too noisy to" {
	local own='bind:3000 stamp:3000 label:3000 renew:3000 mend:3000' loop new
	release divides 's/^\tunsigned sum = state;/&\n\tsum += state \/ passes;/'
	loop=$(address_of base 'sum ^=')
	flat noisy base "$own $loop:3000" "$own $loop:5000" "$own $loop:7000"
	loop=$(address_of divides 'sum ^=') new=$(address_of divides 'state / passes')
	flat added divides "$own $loop:3000 $new:400" "$own $loop:5000 $new:400" "$own $loop:7000 $new:400"
	hsdb diff noisy added --format json | holds 'all(.functions[]; .significant | not)'
	run -1 hsdb check noisy added --format json
	holds '(.findings | length) == 1 and (.findings[0] | (.growth | near(2; 0.001)) and .edits[0].line == $line)' \
		--argjson line "$(line_of divides/main.c 'state / passes')" <<<"$output"
}

@test "a noisy function with the same cause hides no clear change, but may be where its cost came from" {
	local own='bind:3000 stamp:3000 label:3000 renew:3000 mend:3000' search setup
	search=$(address_of base 'wanted % SHELVES') setup=$(address_of base 'next_after[number] =')
	flat before base "$own $search:500 $setup:"{4000,6000,8000}
	search=$(address_of shelves 'wanted % SHELVES') setup=$(address_of shelves 'next_after[number] =')
	flat moved shelves "$own $search:3500 $setup:"{1000,3000,5000}
	hsdb explain before moved --format json | holds '.findings == []'
	flat grown shelves "$own $search:1360 $setup:"{7000,9000,11000}
	run -1 hsdb check before grown --format json
	holds '[.findings[] | [.function, (.growth | near(4; 0.001)), .edits[0].file]] ==
		[["find_title", true, "sizes.h"]]' <<<"$output"
}
