#!/usr/bin/env bats
# What releases wrote and printed. Every later release must read the one, and keep to the other.

load common
load database

setup() {
	common_setup
	[[ $(getconf LONG_BIT) == 64 ]] || skip "LMDB's files depend on the word size"
	mkdir .hsdb
	cp "$ROOT/tests/compat/v1/data.mdb" .hsdb/
	chmod u+w .hsdb/data.mdb
}

gives_its_answers() { # DATABASE [FORMAT]
	"$ROOT/tests/compat/answers" "$1" >answers.jsonl
	diff "$ROOT/tests/compat/v${2:-1}/answers.jsonl" answers.jsonl
}

@test "a format 1 database gives its answers, and reading leaves it untouched" {
	gives_its_answers .hsdb
	hsdb verify
	cmp "$ROOT/tests/compat/v1/data.mdb" .hsdb/data.mdb
	same "$(ls .hsdb)" data.mdb
}

@test "a format 1 database has the runs, source and code that made it" {
	same "$(runs)" "v1:2:6000 v2:1:3000 bare:1:3000"
	run -0 hsdb show --symbol count_bits v1
	contains "$output" "value &= value - 1"
	run -0 hsdb show --symbol mix v2
	contains "$output" "div"
	[[ $output != *"the line that changes"* ]]
}

@test "a format 1 database can be added to, compacted and merged" {
	ingest 3 later
	hsdb rm later
	hsdb compact
	hsdb merge .hsdb --db merged
	gives_its_answers merged
}

@test "a format 2 database gives its answers, callers included, and so does a merged copy" {
	cat "$ROOT/tests/compat/v2/data.mdb" >.hsdb/data.mdb
	gives_its_answers .hsdb 2
	hsdb verify
	cmp "$ROOT/tests/compat/v2/data.mdb" .hsdb/data.mdb
	hsdb merge .hsdb --db merged
	gives_its_answers merged 2
}

@test "every release's flags, exit statuses, JSON keys, CSV columns and chain ids are kept" {
	local released lost
	for released in "$ROOT"/tests/compat/*/interface.jsonl; do
		"$ROOT/tests/compat/interface" "${released%/*}" >now.jsonl
		lost=$(jq -r --slurpfile now now.jsonl '.command as $command |
			(.facts - [$now[] | select(.command == $command).facts[]])[] |
			"hsdb \($command): lost \(.)"' "$released")
		same "$lost" ""
	done
}
