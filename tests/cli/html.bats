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

@test "with no operands it has the runs with branch stacks, and tells of the others" {
	page_data | holds '[.runs[].tag] == ["v10", "v9"] and (.notes[0] | startswith("1 of 3 runs"))'
	page_data --order version | holds '[.runs[].tag] == ["v9", "v10"]'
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
	refuses "record" hsdb html plain v9 -o "$page"
	refuses "--pid" hsdb html v9 --pid 1 -o "$page"
	refuses "--order" hsdb html v9 --order date -o "$page"
	refuses "branch stacks" hsdb html -e instructions -o "$page"
	refuses "$page/x.html" hsdb html v9 -o "$page/x.html"
	[[ ! -e $page ]]
}
