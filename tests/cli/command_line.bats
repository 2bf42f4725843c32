#!/usr/bin/env bats
# What all verbs share: help, mistakes, the database's place, and the terminal.
# shellcheck disable=SC2016 # the dollars are jq's

load common

# loops FILE COUNT [PERIOD]: a recording of COUNT one-range loops in a file that is not there.
loops() {
	awk -v count="$2" -v period="${3:-1000}" 'BEGIN {
		print "mmap 0x100000 0x100000 0 /gone/loops"
		for (at = 1048576; count--; at += 16)
			print "sample " at " period=" period " " at + 8 ">" at ",times=3,cycles=5"
	}' | mkperf "$1"
}

setup() {
	common_setup
	loops run.data 40
}

# on_terminal COMMAND: what it prints on a terminal of 24 rows and 80 columns.
on_terminal() {
	TERM=xterm SHELL=/bin/sh script -qec "stty rows 24 cols 80; $1" /dev/null
}

@test "every verb's help has an example of that verb, and fits 80 columns" {
	local verbs
	verbs=$(hsdb --help | awk '/^Example/ {exit} /^  [a-z]/ {print $1}' | xargs)
	[[ $verbs == 'record ingest measure list explain report diff history show check bisect html export rm rename merge verify compact' ]]
	for verb in $verbs; do
		hsdb "$verb" --help >help
		contains "$(grep -A3 '^Example:' help)" "hsdb $verb"
		[[ -z $(sed '/^Example:/,/^$/d' help | awk 'length > 80') ]]
		diff help <(hsdb help "$verb")
	done
	[[ $(hsdb --version) =~ ^hsdb\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "a mistyped verb, flag or tag gets a suggestion" {
	hsdb ingest run.data --tag release-1
	refuses 'did you mean `hsdb history`?' hsdb histroy
	refuses 'did you mean --stream?' hsdb diff a b --straem
	refuses 'did you mean --stream?' hsdb diff a b -stream
	refuses 'release-1' hsdb report relase-1
}

@test "a bad option or operand is named, with the remedy" {
	refuses '--tag: the run needs a name' hsdb ingest run.data
	refuses '--tag: the option needs a value' hsdb ingest run.data --tag
	refuses 'cannot go with --append' hsdb ingest run.data --tag a --append --replace
	refuses 'is not KEY=VALUE' hsdb ingest run.data --tag a --meta commit
	refuses 'too few operands' hsdb ingest --tag a
	refuses 'give one of text|json|csv' hsdb report run.data --format xml
	refuses "'-1' is not allowed" hsdb report run.data --top=-1
	refuses 'with a point for decimals' hsdb report run.data --percent-limit 0,5
	refuses 'pass -e with one of: cycles' hsdb report run.data -e instructions
	[[ ! -e .hsdb ]]
}

@test "an error leaves the database as it was" {
	hsdb ingest run.data --tag v1
	cp .hsdb/data.mdb before
	: >empty.data
	head -c 60 run.data >cut.data
	echo 'not a recording at all, but long enough to have a header' >foreign.data
	loops other.data 3
	for bad in missing.data empty.data cut.data foreign.data; do
		refuses "$bad" hsdb ingest other.data $bad --tag v2
	done
	refuses '--append' hsdb ingest other.data --tag v1
	refuses 'run.data' hsdb ingest run.data --tag v1 --append
	refuses 'the same recording' hsdb ingest other.data other.data --tag v2
	refuses 'v9' hsdb diff v1 v9 --stream
	refuses 'cannot filter a stored run' hsdb report v1 --pid 100
	cmp before .hsdb/data.mdb
}

@test "an id's prefix must be long enough, known and unique" {
	loops many.data 2000
	hsdb ingest many.data --tag v1
	hsdb report v1 --format json | jq -r '.chains[].id' >ids
	local shared
	shared=$(cut -c 1-4 ids | sort | uniq -d | head -n 1)
	refuses 'ambiguous' hsdb history "$shared"
	refuses "$(grep -m 1 "^$shared" ids)" hsdb history "$shared"
	refuses '4 to 16 hex digits' hsdb history abc
	refuses 'no chain' hsdb history 0123456789abcdef
	hsdb history "$(head -n 1 ids | cut -c 1-9)" --format json | holds '.runs[0].id == $id' --arg id "$(head -n 1 ids)"
}

@test "the database is --db, else HSDB_DB, else .hsdb, and a tag wins over a file" {
	loops other.data 3
	HSDB_DB=from-env hsdb ingest run.data --tag a
	HSDB_DB=from-env hsdb --db from-flag ingest --tag=b run.data
	hsdb ingest other.data --tag run.data
	hsdb list --db from-env --format json | holds '[.runs[].tag] == ["a"]'
	hsdb list --db from-flag --format json | holds '[.runs[].tag] == ["b"]'
	hsdb report run.data --format json | holds '.chains | length == 3'
	hsdb report ./run.data --format json | holds '.chains | length == 40'
}

@test "a query on a recording writes no database, and prints what its tag would" {
	hsdb report run.data --format json | jq .chains >direct
	[[ ! -e .hsdb ]]
	hsdb ingest - --tag piped < <(cat run.data)
	diff direct <(hsdb report piped --format json | jq .chains)
}

@test "colour follows the terminal, NO_COLOR and --color" {
	hsdb ingest run.data --tag v1
	local report='hsdb report v1 --top 1' escape=$'\033['
	contains "$(on_terminal "$report")" "$escape"
	contains "$(NO_COLOR=1 $report --color always)" "$escape"
	[[ $(on_terminal "NO_COLOR=1 $report") != *"$escape"* ]]
	[[ $(on_terminal "$report --color never") != *"$escape"* ]]
	[[ $($report) != *"$escape"* ]]
	[[ $($report --color always --format json) != *"$escape"* ]]
}

@test "long output on a terminal goes through PAGER, and short or piped output does not" {
	hsdb ingest run.data --tag v1
	export PAGER='sed s/^/paged:/'
	contains "$(on_terminal 'hsdb report v1')" 'paged:'
	[[ $(on_terminal 'hsdb list') != *paged:* ]]
	[[ $(on_terminal 'hsdb report v1 --no-pager') != *paged:* ]]
	[[ $(hsdb report v1) != *paged:* ]]
	contains "$(PAGER=no-such-pager on_terminal 'hsdb report v1')" 'loops+0x'
}

@test "a slow ingest shows progress on a terminal only" {
	awk 'BEGIN { for (i = 0; i < 40; i++) print "sample 0x1000 repeat=1000 0x1008>0x1000,times=16" }' |
		mkperf --pipe long.data
	local slowly='(head -c 100000 long.data; sleep 0.7; tail -c +100001 long.data) | hsdb ingest -'
	contains "$(on_terminal "$slowly --tag a")" 'MB/s'
	[[ $(sh -c "$slowly --tag b" 2>&1) != *MB/s* ]]
}

@test "a closed pipe is silent, a full disk is an error, and the locale changes nothing" {
	loops many.data 2000
	hsdb ingest many.data --tag v1
	set -o pipefail
	hsdb report v1 --format json 2>errors | head -c 1 >/dev/null
	[[ ! -s errors ]]
	refuses 'standard output' sh -c 'hsdb list >/dev/full'
	diff <(LC_ALL=C hsdb report v1 --blocks) <(LC_ALL=de_DE.UTF-8 LANG=de_DE.UTF-8 hsdb report v1 --blocks)
}

@test "names from a recording stay text in every format" {
	printf 'mmap 0x1000 0x1000 0 /gone/=cmd\033[31m\377"x\nsample 0x1000 0x1008>0x1000,times=3\n' | mkperf odd.data
	hsdb report odd.data --functions >text 2>warnings
	contains "$(cat text)" '=cmd\x1b[31m\xff"x'
	contains "$(cat warnings)" '=cmd\x1b[31m\xff"x'
	hsdb report odd.data --functions --format json | iconv -f UTF-8 -t UTF-8 |
		holds '.functions[0].dso == "=cmd\u001b[31m\ufffd\"x"'
	contains "$(hsdb report odd.data --functions --format csv)" "\"'=cmd"
}
