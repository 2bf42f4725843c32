#!/usr/bin/env bats
# hsdb html as a command. `make test-html` tests the page in a browser.

load common
load flow

setup_file() {
	common_setup
	build_flow 's|^at_return:.*|& # </script><!--|'
	loop_script | record_flow v10.data
	loop_script 60 30 10 20 | record_flow v9.data
	echo 'sample @helper repeat=3' | record_flow plain.data 'event cycles branches=none'
	local tag
	for tag in v10 plain v9; do
		hsdb ingest "$tag.data" --tag "$tag"
	done
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

page_data() {
	hsdb html -o - "$@" | sed -n '/ id="data">/,/^<\/script>/{s/^<[^>]*>//;p}'
}

@test "the page is one file that refers to nothing, and the same each time" {
	local page=$BATS_TEST_TMPDIR/page.html
	run -0 --separate-stderr hsdb html v10 v9 -o "$page"
	[[ -z $output ]]
	hsdb html v10 v9 -o - | cmp - "$page"
	[[ $(grep -oi '</script' "$page" | wc -l) == 2 ]]
	run -1 grep -E '<!--|src=|url\(|@import|href="[^#d]' "$page"
}

@test "with no operands it has the runs of the last one's event, with or without branch stacks" {
	page_data | holds '[.runs[] | [.tag, .hasChains]] == [["v10", true], ["plain", false], ["v9", true]] and
		[.pairs[][:2]] == [[0, 2]]'
	page_data --order version | holds '[.runs[].tag] == ["plain", "v9", "v10"]'
	page_data plain | holds '.chains == null and .comparisons[0].costs.names == ["helper"]'

	local db=$BATS_TEST_TMPDIR/db
	loop_script | record_flow "$db.data" 'event instructions config=1'
	hsdb ingest "$db.data" --tag other --db "$db"
	hsdb ingest v9.data --tag v9 --db "$db"
	page_data --db "$db" | holds '[.runs[].tag] == ["v9"] and (.warnings[0] | startswith("1 of 2 runs"))'
}

@test "runs of two workloads are not joined silently" {
	local db=$BATS_TEST_TMPDIR/db tag
	for tag in a1 b1 a2 b2; do
		hsdb ingest v9.data --tag $tag --meta "workload=${tag:0:1}" --db "$db"
	done
	page_data --db "$db" | holds '[.runs[].tag] == ["b1", "b2"] and (.warnings[0] | contains("2 workloads"))'
	page_data --db "$db" --where workload=a | holds '[.runs[].tag] == ["a1", "a2"] and .warnings == []'
}

@test "a flame graph has the 400 widest frames, and joins recursion" {
	cd "$BATS_TEST_TMPDIR"
	local i
	{
		echo '.globl main; .type main, @function; main: call main; ret; .size main, 6'
		for i in {1..500}; do
			echo ".type f$i, @function; f$i: ret; .size f$i, 1"
		done
	} >wide.s
	cc -nostdlib -static -Wl,-e,main,--build-id -o wide wide.s
	{
		printf 'event cycles callchain branches=none\nelf %s\n' "$PWD/wide"
		echo 'sample main repeat=200 callers=main+5,main+5,main+5'
		for i in {1..500}; do
			echo "sample f$i period=$((10000 + i))"
		done
	} | mkperf wide.data
	# shellcheck disable=SC2016 # $names is jq's
	page_data wide.data | holds '.comparisons[0].costs | .names as $names |
		([.frames[] | $names[.[0]]] | sort) == (["main", "f\(range(102; 501))"] | sort)'
}

@test "operands are tags or recordings, in the order given" {
	page_data v9.data v10 | holds '[.runs[].tag] == ["v9.data", "v10"]'
	page_data v9.data v10.data --db none | holds '.allChains == 5'
	[[ ! -e none ]]
}

@test "the shared options choose the chains" {
	page_data v10 v9 --top 2 | holds '(.chains | length) == 2 and .allChains == 5'
	page_data v10 v9 --percent-limit 20 | holds '.chains | length == 2'
	page_data v10 v9 -S helper | holds '[.chains[].cells[0][2]] == [60, 30]'
	page_data v10 v9 -d other | holds '.chains == []'
}

# shellcheck disable=SC2154 # run sets stderr
@test "a name that no run has gets a warning, and one that any run has gets none" {
	local spin=$BATS_TEST_TMPDIR/spin.data
	echo 'sample @stairs repeat=9 @at_spin>@stairs,times=4' | record_flow "$spin"
	run -0 --separate-stderr hsdb html "$spin" v10 v9 -S helpr,stairs,main -d flow,flwo -o -
	contains "$stderr" "helpr: no such function has samples of cycles; did you mean 'helper'?"
	contains "$stderr" 'flwo: no such shared object'
	[[ $(grep -c warning <<<"$stderr") == 2 ]]
	run -0 --separate-stderr hsdb html v10 "$spin" v9 -S stairs,helper -d flow -o -
	[[ -z $stderr ]]
}

@test "recordings that lack the event are left out with a warning" {
	local dir=$BATS_TEST_TMPDIR
	loop_script 6 3 1 | record_flow "$dir/other.data" 'event instructions config=1'
	hsdb ingest v9.data "$dir/other.data" --tag mixed --db "$dir/db"
	run -0 hsdb html --db "$dir/db" -o "$dir/page.html"
	contains "$output" "mixed: only 1 of its 2 recordings have the event 'cycles'"
}

@test "an error writes no file" {
	local page=$BATS_TEST_TMPDIR/page.html
	refuses "-o" hsdb html v9
	refuses "v11" hsdb html v11 -o "$page"
	refuses "--pid" hsdb html v9 --pid 1 -o "$page"
	refuses "--order" hsdb html v9 --order date -o "$page"
	refuses "instructions" hsdb html -e instructions -o "$page"
	refuses "$page/x.html" hsdb html v9 -o "$page/x.html"
	[[ ! -e $page ]]
}
