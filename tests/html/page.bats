#!/usr/bin/env bats
# Drives the page of `hsdb html` in headless Chromium. The checks themselves are in checks.js.

load ../cli/common
load ../cli/flow

HOSTILE='vec<T>::at</script><img src=x onerror=document.title=1><!--'

# copies FIRST LAST: runs of the current build, in a database with too many to diff every two.
copies() {
	local run
	for ((run = $1; run <= $2; run++)); do
		hsdb ingest one.data --tag "r$run" --db many 2>/dev/null
	done
}

# expect_diff OLD NEW [OPTION...]
expect_diff() {
	hsdb diff --stream --format json "$@" | jq --arg old "$1" --arg new "$2" '{$old, $new, rows}'
}

# release TAG SED-SCRIPT ODD EVEN HELPER-CYCLES: a run of two recordings of an edited build.
release() {
	build_flow "s|helper|\"$HOSTILE\"|; s|^at_return:.*|& # </SCRIPT><b>bold</b>|; $2"
	# The scripts of flow.bash name the function by its first name.
	sed -i "s|vec<T>.*|helper|" labels
	loop_script "$3" "$4" 1000 "$5" | record_flow one.data
	loop_script "$(($3 + 20))" "$(($4 - 10))" 1000 "$5" | record_flow two.data
	hsdb ingest one.data two.data --tag "$1" --meta 'note=<i>x</i>'
	case $1 in v2) copies 0 59 ;; v3) copies 60 100 ;; esac
}

# v2 only gains a comment. v3 has an edit that makes the helper slower, and v4 takes it back.
setup_file() {
	common_setup
	CHROMIUM=${CHROMIUM:-$(command -v chromium || command -v chromium-browser || true)}
	export CHROMIUM HOSTILE
	[[ $CHROMIUM ]] || skip "chromium is not on PATH, and CHROMIUM is not set"
	local tags=(v1 v2 v3 'v4&<b>') old new
	release v1 '' 1200 600 10
	release v2 '1i # A comment.' 1200 600 10
	release v3 '1i # A comment.
		s/imul %edx, %edx/idiv %rcx/' 3600 1880 40
	release "${tags[3]}" '' 1200 600 10
	for new in 1 2 3; do
		for ((old = 0; old < new; old++)); do
			expect_diff "${tags[old]}" "${tags[new]}"
		done
	done >few.json
	{ expect_diff r10 r90 --db many && expect_diff r59 r60 --db many; } >many.json
	jq -n --slurpfile few few.json --slurpfile many many.json --arg hostile "$HOSTILE" \
		--argjson line "$(line at_return)" '{$few, $many, $hostile, $line}' >expected.json
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

# drive SUITE FRAGMENT [HTML-OPTION...]: appends checks.js to a page, opens it, and reads the result.
drive() {
	local page=$BATS_TEST_TMPDIR/page.html result flags=()
	hsdb html -o "$page" "${@:3}"
	{
		echo "<script type=\"module\">const suite = \"$1\", expected = $(sed 's/</\\u003c/g' expected.json);"
		sed 's,</,<\\/,g' "$ROOT/tests/html/checks.js"
		echo '</script>'
	} >>"$page"
	((EUID)) || flags+=(--no-sandbox)
	result=$(timeout 120 "$CHROMIUM" --headless --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync "${flags[@]}" \
		--user-data-dir="$BATS_TEST_TMPDIR/profile" --window-size=1280,900 \
		--virtual-time-budget=20000 --dump-dom "file://$page$2" 2>"$BATS_TEST_TMPDIR/log" |
		grep -o '<output id="result">[^<]*')
	echo "$result"
	[[ $result =~ \>passed\ [1-9][0-9]*\ checks$ ]]
}

@test "the overview, every two runs, the table, a chain, the keyboard and hostile names" {
	drive whole ''
}

@test "a link opens a chain, and the page says what it left out" {
	local id
	id=$(hsdb report v3 --format json | jq -r '.chains[0].id')
	drive link "#chain=${id:0:6}&old=v2&new=v3" --top 1 -e cycles --scale total
}

@test "one run alone" {
	drive single '' v1
}

@test "links tell apart two paths that share an id, and a run that is named twice" {
	cd "$BATS_TEST_TMPDIR"
	cp "$BATS_FILE_TMPDIR/expected.json" .
	local spin='sample @stairs repeat=100 @at_spin>@stairs,times=4' tag
	for tag in before after; do
		# A new loop takes the lines of the old one, and so its id. The old one no longer runs.
		[[ $tag == before ]] && build_flow
		[[ $tag == after ]] && build_flow 's/^at_spin:.*/at_still: jne at_moved/
			s/^stairs:/stairs: shl %esi\nat_spin: js stairs\nat_moved:/'
		{ loop_script && echo "$spin"; } | record_flow one.data
		hsdb ingest one.data --tag $tag
	done
	drive namesakes '' before after before
}

@test "of many runs, neighbours have verdicts and any two have hits" {
	drive many '' --db many
}
