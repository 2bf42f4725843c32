#!/usr/bin/env bats
# The overview, findings and flame graph of a page, on recordings with no branch stacks. The checks
# are in findings.js.

load ../cli/common
load browser

# sample COUNT FUNCTION CALLER...: a line for mkperf. Return addresses come from the disassembly.
sample() {
	local count=$1 callee=$2 leaf=$2 callers='' caller
	for caller in "${@:3}"; do
		callers+=,0x$(awk -v caller="<$caller>:" -v callee="<$callee>" '/>:$/ { inside = $2 == caller }
			found { sub(/:/, "", $1); print $1; exit } inside && $NF == callee { found = 1 }' story.txt)
		callee=$caller
	done
	echo "sample $leaf repeat=$count callers=${callers#,}"
}

# record RELEASE FILE [EVENT-WORD]. From the sixth release on, an edit doubles count_words(). Each
# release adds a line on top and 2% to creep(), and flicker() takes turns.
record() {
	local leaf
	{
		seq -f '// Note %g.' "$1"
		sed "s/x + 100/x + 100 + $1/; $( (($1 < 6)) || echo 's|x \* 3;|x / 3;|')" "$ROOT/tests/programs/story.c"
	} >story.c
	cc -O1 -g -no-pie -fno-omit-frame-pointer -o story story.c
	objdump -d story >story.txt
	{
		echo "event cpu-clock type=1 period=250000 branches=none ${3-callchain}"
		echo "elf $PWD/story"
		sample $(($1 < 6 ? 4000 : 8000)) count_words parse main
		sample $((6000 + 120 * $1)) creep main
		sample $(($1 % 2 ? 1000 : 2000)) flicker main
		for leaf in a b c d; do
			sample 4000 steady_$leaf main
		done
		sample 4000 a_name_that_is_much_too_long_for_the_width_of_any_phone walk main
	} | if [[ ${3-callchain} ]]; then cat; else sed 's/ callers=.*//'; fi | mkperf "$2"
}

setup_file() {
	common_setup
	find_chromium
	[[ $(uname -m) == x86_64 ]] || skip "the recordings are of x86-64"
	local release commit
	for release in {1..14}; do
		record "$release" "$release.data"
		commit=$(sha1sum <<<"$release" | cut -c-40)
		hsdb ingest "$release.data" --tag "$commit" --db hashes
		((release != 5)) || commit='release-2024-05-01' # no hash, so it is not cut
		hsdb ingest "$release.data" --tag "v$release" --meta "commit=$commit"
	done
	hsdb history --format json >history.json
	hsdb history >history.txt
	hsdb explain v5 v6 >explain.txt
	jq -n --slurpfile history history.json --rawfile historyText history.txt --rawfile explainText explain.txt \
		--argjson line $(($(grep -n 'x \* 3' "$ROOT/tests/programs/story.c" | cut -d: -f1) + 6)) \
		--arg commit "$(sha1sum <<<6 | cut -c-40)" \
		'{history: $history[0], $historyText, $explainText, $line, $commit}' >expected.json
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

@test "it opens on the history, a finding opens its diff, and the flame graph shows the change" {
	drive story ''
}

@test "the same in Firefox" {
	drive_firefox story
}

@test "two runs open on what explain says, and without callers list their functions" {
	record 6 after.data ''
	hsdb ingest after.data --tag v6 --db plain
	record 5 before.data ''
	hsdb ingest before.data --tag v5 --db plain
	drive two '' v5 v6 --db plain
}

@test "few runs with no change point lead with what explain says" {
	hsdb history v1 v3 v5 --format json | holds '.changes == []'
	drive few '' v1 v3 v5
}

@test "a page of chosen code gives no plain all-clear" {
	drive chosen '' -S steady_a
}

@test "on a phone nothing is cut, and a hash is shortened alike everywhere" {
	WIDTH=360 drive phone '' --db hashes
}
