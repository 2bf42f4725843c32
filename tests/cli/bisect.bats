#!/usr/bin/env bats
# hsdb bisect, on repositories that the tests make, with modelled cycles.
# shellcheck disable=SC2016,SC2154 # for jq and for the shell that hsdb starts; run sets stderr

load common
load database
load repository

DIVIDE='/\* slower/s|>> 3|/ tariff|'
BREAK='$a #error unfinished'
MEND='/^#error/d'

setup() {
	common_setup
	repository_setup
	git tag start
}

comments() { # COUNT
	local number
	for ((number = 0; number < $1; number++)); do
		commit "Comment $number"
	done
}

@test "it names the commit and its line, past commits that do not build and a later rename" {
	comments 4
	commit Divide "$DIVIDE"
	local culprit line
	culprit=$(git rev-parse HEAD)
	line=$(grep -n '/ tariff' meter.c | cut -d : -f 1)
	comments 1
	commit Break "$BREAK"
	comments 2
	commit Mend "$MEND"
	commit Rename 's/charge/bill/'
	comments 5
	run -0 --separate-stderr simulated bisect start main --format json
	contains "$stderr" "did not build"
	holds '.commit == $culprit and .subject == "Divide" and .function == "bill" and .candidates == [$culprit] and
		(.measured | length <= 8 and index($culprit)) and
		(.findings[0] | .function == "charge" and .edits[0].line == $line)' \
		--arg culprit "$culprit" --argjson line "$line" <<<"$output"

	run -0 --separate-stderr simulated bisect start main
	[[ $stderr != *recording* ]]
	same "${lines[0]}" "$(git rev-parse --short "$culprit") made bill slower: Divide"
	contains "$output" "/ tariff"
	same "$(ls -A "$TMPDIR")" ""
}

@test "it follows one function's cost, past a speed-up elsewhere, and --symbol picks another" {
	commit Faster '/\* removed/s/smooth();/if (!seed) smooth();/'
	commit Divide "$DIVIDE"
	comments 2
	commit Longer 's/value &= 15/value \&= 31/'
	comments 2
	simulated bisect start main --format json | holds '.subject == "Divide"'
	simulated bisect start main --symbol parity --format json | holds '.subject == "Longer"'
	refuses "no function of that name" simulated bisect start main --symbol missing
}

@test "it looks into a merged branch" {
	git checkout -qb side
	commit Before '$a /* before */'
	commit Divide "$DIVIDE"
	commit After '$a /* after */'
	git checkout -q main
	comments 3
	git merge -q --no-edit side
	comments 1
	simulated bisect start main --format json | holds '.subject == "Divide"'
}

@test "it cannot tell where the commits around the change do not build, and lists them" {
	comments 2
	commit Break "$BREAK"
	commit Divide "$DIVIDE"
	commit Mend "$MEND"
	comments 2
	run -1 --separate-stderr simulated bisect start main
	same "${lines[0]}" "Cannot tell which commit made charge slower. It is one of these 3:"
	contains "${lines[1]}" "Break (did not build)"
	contains "${lines[2]}" "Divide (did not build)"
	run -1 --separate-stderr simulated bisect start main --format json
	holds '.commit == null and (.candidates | sort) == ($all / "\n" | sort) and .findings[0].function == "charge"' \
		--arg all "$(git rev-list HEAD~5..HEAD~2)" <<<"$output"
}

@test "an unclear step gets more repeats" {
	comments 1
	commit Divide "$DIVIDE"
	comments 1
	# About 30 samples in a recording.
	SIMULATOR=${SIMULATOR/-r 400/-r 4} simulated bisect start main --repeats 2 --max-repeats 30 --format json |
		holds '.subject == "Divide"'
	hsdb list --format json | holds '.runs[1].recordings > 2'
}

@test "with no regression it records up to the limit, and says so" {
	comments 3
	run -1 --separate-stderr simulated bisect start main --max-repeats 5
	same "${lines[0]}" "Nothing to bisect: nothing is significantly slower."
	hsdb list --format json | holds '[.runs[].recordings] == [5, 5]'
}

@test "ends that cannot be bisected are refused" {
	comments 1
	refuses "no ancestor of start" simulated bisect main start
	refuses "no ancestor" simulated bisect main main
	refuses "two revisions" simulated bisect start
	refuses "that is a range" simulated bisect start..main main
	commit Break "$BREAK"
	run -2 simulated bisect start main
	contains "${lines[-1]}" "it did not build; both ends must"
}
