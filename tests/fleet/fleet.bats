#!/usr/bin/env bats
# export --to clickhouse, the shipped queries and history --fleet, on two shards.
# shellcheck disable=SC2016,SC2030,SC2031

load ../cli/common
load ../cli/database
load ../cli/diff_fixture
load hosts
load shards

load_host() {
	hsdb export --to clickhouse --db "$1" "${@:2}" -o rows.sql && $CLIENT --multiquery <rows.sql
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
	common_setup
	start_shards "$PWD"
	# Without bats' trap on each command, which takes longer than the commands.
	(trap - DEBUG && make_hosts)
	local host
	for host in host{1..20}; do
		hsdb export --to clickhouse --db "$host"
	done >all.sql
	$CLIENT --multiquery <all.sql
}

teardown_file() {
	[[ -z ${SHARDS-} ]] || stop_shards
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

hottest() { # RUN FUNCTION
	hsdb report "$1" -S "$2" --db merged --format json | jq -r '.chains[0].id'
}

# defined NUMBER HOST...: each release's tag, recordings and events in that function.
defined() (
	trap - DEBUG
	for release in {1..10}; do
		sum=0 hosts=0 count=0
		for host in "${@:2}"; do
			has_release "$host" "$release" || continue
			samples "$host" "$release" "$1"
			((sum += 1000 * count, ++hosts))
		done
		((hosts == 0)) || printf 'v%d\t%d\t%d\n' "$release" "$hosts" "$sum"
	done
)

@test "hosts add up, across shifted lines and a rename, and both shards hold rows" {
	[[ $(hottest v1 f3) != "$(hottest v2 f3)" ]]
	same "$(ask history of="$(hottest v1 f3)" event=cycles by= | cut -f2-4)" "$(defined 3 {1..20})"
	same "$(ask history of=g5 event=cycles by= | cut -f2-4)" "$(defined 5 {1..20})"
	$CLIENT -q 'SELECT count() FROM hsdb.recordings_shard' | holds '. > 50 and . < 150'
}

@test "a history is split by host, or by a meta value that looks like SQL" {
	same "$(ask history of=f3 event=cycles by=host | grep -P '^host=h19\t' | cut -f2-4)" "$(defined 3 19)"
	same "$(ask history of=f3 event=cycles by=zone | grep '^zone=it' | cut -f2-4)" "$(defined 3 {1..5})"
	same "$($CLIENT -q "SELECT max(meta[2]) FROM hsdb.recordings WHERE meta[1] = 'host=h1' FORMAT TSVRaw")" "zone=$ZONE"
	run -0 ask history of="$ZONE" event="$ZONE" by="$ZONE"
	same "$output" ''
	run -2 ask history of=f3 event=cycles
	contains "$output" 'give by=VALUE'
}

@test "the largest mover is the edited loop, and shifts and renames move nothing" {
	local kind growth
	# From 1 to 3 times its samples, of which h2 has these in v5 and v9.
	growth=$(for number in {1..12}; do samples 2 5 "$number" && echo "$count"; done | jq -s '100 * (3 * 37 - .[2]) / add')
	for kind in function chain; do
		ask movers old=v5 new=v9 kind=$kind event=cycles by=host | grep -P '^host=h2\t' |
			jq -Rs 'split("\n")[:-1] | map(split("\t"))' | holds '
			(.[0][1] | test("^f3")) and (.[0][5] | tonumber | near($growth; 0.01)) and
			all(.[1:][]; .[5] | tonumber | near(0; 0.5))' --argjson growth "$growth"
	done
	same "$(ask movers old=v5 new=v9 kind=chain event=cycles by= | sed -n 1p | cut -f3)" "$(hottest v9 f3)"
}

# agrees DATABASE OPTION...: the fleet's history is that database's, to 6 digits, but for findings.
agrees() {
	local plain='del(.changes[].findings) | walk(if type == "number" then . * 1e6 | round else . end)'
	hsdb history "${@:2}" --format json --db "$1" >local.json
	hsdb history "${@:2}" --format json --fleet "$CLIENT" >fleet.json
	diff <(jq "$plain" local.json) <(jq "$plain" fleet.json)
}

@test "the fleet's history equals the merged database's" {
	local scale
	for scale in total none median; do
		agrees merged "$(hottest v1 f3)" --scale $scale
	done
	holds '[.runs[].recordings] == [19, 19, 19, 19, 20, 19, 20, 19, 19, 19] and
		.runs[5].cycles == 30 and [.changes[].tag] == ["v6"]' <fleet.json
	agrees merged "$(hottest v10 f1 | cut -c1-8)" --scale total --from v4 --to v9
	agrees merged --symbol g5 --scale total --order version
	agrees merged --symbol f3 --scale none -d loops -e cycles --top 6
	run -0 hsdb history "$(hottest v1 f3)" --fleet "$CLIENT"
	contains "${lines[-1]}" 'slower since v6: 10 -> 30 cycles, loops.c:'
}

@test "--where chooses hosts, and what it is given stays text" {
	agrees host1 "$(hottest v1 f3)" --scale total --where "zone=$ZONE" --where host=h1
	refuses 'no recording of the fleet' hsdb history --symbol f3 --where "zone=' OR ''='" --fleet "$CLIENT"
	refuses 'no such function' hsdb history --symbol "') OR 1 OR ('" --fleet "$CLIENT"
}

@test "--fleet refuses what it cannot do, and a client that is none" {
	refuses 'give an id or --symbol' hsdb history --fleet "$CLIENT"
	refuses 'give an id or --symbol' hsdb history --symbol f3 v1 --fleet "$CLIENT"
	refuses '--own: ' hsdb history --symbol f3 --own x --fleet "$CLIENT"
	refuses 'not a chain id' hsdb history f3 --fleet "$CLIENT"
	refuses 'no such chain' hsdb history 0123456789 --fleet "$CLIENT"
	refuses 'as -e and -d narrow' hsdb history --symbol f3 -e instructions --fleet "$CLIENT"
	refuses 'not found' hsdb history --symbol f3 --fleet no-such-client
	refuses 'not the rows' hsdb history --symbol f3 --fleet 'echo hello'
}

@test "loading twice counts once, in any grouping of the runs" {
	$CLIENT -q 'SYSTEM STOP MERGES'
	load_host host3
	load_host host4 v4 v5
	load_host host5 --where "zone=$ZONE"
	same "$(ask history of=f3 event=cycles by= | cut -f2-4)" "$(defined 3 {1..20})"
	agrees merged "$(hottest v1 f3)" --scale none
}

@test "a load that was cut short adds nothing" {
	cp -r host2 renamed
	hsdb rename v1 half --db renamed
	hsdb export half --to clickhouse --db renamed | sed '$d' | $CLIENT --multiquery
	$CLIENT -q "SELECT count() FROM hsdb.costs WHERE tag = 'half'" | holds '. > 0'
	same "$(ask history of=f3 event=cycles by= | cut -f2-4)" "$(defined 3 {1..20})"
}

@test "series of exports that only overlap are joined" {
	local release
	for release in 1 2 3; do
		hsdb rename "v$release" "w$release" --db host6
	done
	load_host host6 w1 w2
	load_host host6 w2 w3
	hsdb history "$(hottest v10 f3)" --fleet "$CLIENT" --format json | holds '[.runs[].hits > 0] | all and length == 13'
}

@test "with a shard down, queries and loads fail" {
	stop_shard 1
	CLIENT="$CLIENT --skip_unavailable_shards=1" run ! ask history of=f3 event=cycles by=
	contains "$output" 'All connection tries failed'
	refuses 'every shard is up' hsdb history --symbol f3 --fleet "$CLIENT --skip_unavailable_shards=1"
	run ! load_host host3
}
