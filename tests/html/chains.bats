#!/usr/bin/env bats
# The chains in a page of `hsdb html`, in headless Chromium. The checks are in chains.js.

load ../cli/common
load ../cli/flow
load browser

HOSTILE='vec<T>::at</script><img src=x onerror=document.title=1><!--'

# copies FIRST LAST: runs of the current build, in a database with too many to diff every two.
copies() {
	local run
	for ((run = $1; run <= $2; run++)); do
		hsdb ingest one.data --tag "r$run" --db many 2>/dev/null
	done
}

# expect_diff OLD NEW [OPTION...]: each row gains its hits as printf rounds them.
expect_diff() {
	hsdb diff --stream --format json "$@" >diff.json
	jq -r '.rows[] | "\(.old.hits) \(.new.hits)"' diff.json | awk '{ printf "[\"%.2f%%\", \"%.2f%%\"]\n", $1, $2 }' >printed.json
	jq --arg old "$1" --arg new "$2" --slurpfile printed printed.json \
		'{$old, $new, rows: [.rows | to_entries[] | .value + {printed: $printed[.key]}]}' diff.json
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
	find_chromium
	export HOSTILE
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

@test "every two runs, the table, a chain, the keyboard and hostile names" {
	drive whole ''
}

@test "a link opens a chain, and the page says what it left out" {
	local id
	id=$(hsdb report v3 --format json | jq -r '.chains[0].id')
	drive link "#chain=${id:0:6}&old=v2&new=v3" --top 1 -e cycles --scale total
}

@test "a run without branch stacks is a gap in the chains" {
	echo 'sample @helper repeat=3000' | record_flow plain.data 'event cycles branches=none'
	drive gap '#old=v2&new=v3' v2 plain.data v3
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

@test "hits are rounded once, and a tie as printf rounds it" {
	cd "$BATS_TEST_TMPDIR"
	build_flow
	# Of 8000 samples these are 0.125%, 10.625% and 89.25%; of 2189, 10.0046%, 20.0548% and 69.9406%.
	loop_script 10 850 7140 | record_flow tie.data
	loop_script 219 439 1531 | record_flow near.data
	hsdb diff tie.data near.data --stream --format json | jq '{printed: [.rows[] | [.new.id] + (
		{"0": ["0.00%", "0.00%"], "125": ["0.12%", "10.00%"], "10625": ["10.62%", "20.05%"], "89250": ["89.25%", "69.94%"]}
		[.old.hits * 1000 | round | tostring])]}' >expected.json
	drive rounding '' tie.data near.data
}

# In g1 the two paths through walk() are one, so the history has them as one group.
record_walks() {
	local run edit
	for run in 0 1 2; do
		((run == 1)) && edit='s/if (x >> 16 & 1)/if (1)/' || edit=''
		sed "$edit" "$ROOT/tests/programs/story.c" >story.c
		cc -O1 -g -o story story.c
		tracesim -o walk.data -f walk -n 3000 -s $((run + 1)) -- ./story
		hsdb ingest walk.data --tag "g$run" --db walks
	done
}

@test "a chain's figures are those of its chart; inlined functions are found; the focus comes back" {
	[[ -e walks ]] || record_walks
	drive grouped '' --db walks
}

@test "on a phone no name is cut" {
	[[ -e walks ]] || record_walks
	WIDTH=360 drive phone '' --db walks
}
