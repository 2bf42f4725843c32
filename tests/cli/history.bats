#!/usr/bin/env bats
# hsdb history, on 12 releases of tests/programs/kernels.c. Each has its lines shifted; from the
# eighth on scramble() divides, which tracesim makes 24 cycles or more; the tenth renames chase().
# shellcheck disable=SC2016

load common
load ../support/kernels

# record TAG BUILD SEED [INGEST-OPTION...]
record() {
	tracesim -f work -n 4000 -d 16 -s "$3" -o "$1.data" -- "$2/kernels" "$3" 1 24
	hsdb ingest "$1.data" --tag "$1" "${@:4}" 2>/dev/null
}

# hottest RUN FUNCTION
hottest() {
	hsdb report "$1" -S "$2" --format json | jq -r '.chains[0].id'
}

use_empty_database() {
	export HSDB_DB=$BATS_TEST_TMPDIR/db
}

release() {
	if (($1 < 8)); then kernels; else kernels | slow_down scramble; fi |
		if (($1 < 10)); then cat; else sed 's/\bchase\b/follow/'; fi | shift_lines "$1"
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
	local number
	for number in {1..12}; do
		release "$number" | build_kernels "build$number"
		record "v$number" "build$number" "$number"
	done
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
}

@test "from the first release's id there are 12 values and one change point, at the eighth" {
	hsdb history "$(hottest v1 scramble)" --format json | holds '
		([.runs[] | select(.id and .hits > 0)] | length) == 12 and ([.runs[].id] | unique | length) > 2 and
		[.runs[] | select(.change_point).tag] == ["v8"] and .runs[0].status == "same" and
		[.runs[] | select(.status == "changed").tag] == ["v8"] and
		.runs[7].cycles - .runs[6].cycles >= 24 and .changes[0].verdict == "slower"'
}

@test "it ends with the sentence that names the release and the line" {
	COLUMNS=80 run -0 hsdb history "$(hottest v1 scramble | cut -c1-8)"
	[[ ${lines[-1]} =~ ^"slower since v8: "[0-9]+" -> "[0-9]+" cycles, kernels.c:$(planted_line build8) changed"$ ]]
	[[ $(grep -c '^v.*# <$' <<<"$output") == 1 ]]
	(($(wc -L <<<"$output") <= 80))
}

@test "the last release's id gives the same runs" {
	diff <(hsdb history "$(hottest v1 scramble)" --format csv) \
		<(hsdb history "$(hottest v12 scramble)" --format csv)
}

@test "one processor, which pairs no build ahead, gives the same history" {
	local id
	id=$(hottest v5 scramble)
	diff <(hsdb history "$id" --format json) <(on_one_processor hsdb history "$id" --format json)
	on_one_processor hsdb history "$id" --format json | holds '[.changes[].tag] == ["v8"]'
}

@test "a share that fell because another grew is no change, unless totals are the scale" {
	local id
	id=$(hottest v1 divide)
	hsdb history "$id" --format json |
		holds '.changes == [] and .runs[7].hits < 0.9 * .runs[6].hits'
	hsdb history "$id" --scale total --format json | holds '[.changes[].tag] == ["v8"]'
}

@test "hits and cycles are those of each run's report" {
	local id
	id=$(hottest v9 scramble)
	hsdb history "$id" --from v9 --to v9 --format json | holds \
		'(.runs | length) == 1 and (.runs[0] | (.hits | near($want.hits; 0.001)) and .cycles == $want.cycles)' \
		--argjson want "$(hsdb report v9 -S scramble --format json | jq '.chains[0]')"
}

@test "a function is followed through a rename, by either name" {
	local name
	for name in chase follow; do
		hsdb history --symbol "$name" --format json | holds \
			'[.runs[].symbol] == [(range(9) | "chase"), (range(3) | "follow")] and .changes == [] and
			all(.runs[]; .id == null and .cycles == null and .hits > 0)'
	done
	hsdb history --symbol scramble --format json | holds '[.changes[] | .tag, .verdict] == ["v8", "hotter"]'
}

@test "it crosses a run without the chain, and one without branch stacks" {
	local id
	id=$(hottest v1 scramble)
	kernels | sed '/state = scramble/d' | build_kernels without 2>/dev/null
	use_empty_database
	hsdb ingest v1.data --tag v1 2>/dev/null
	record without without 20
	printf 'event cpu-clock branches=none\nelf build2/kernels\nsample scramble repeat=50\n' | mkperf flat.data
	hsdb ingest flat.data --tag flat 2>/dev/null
	hsdb ingest v3.data --tag v3 2>/dev/null
	hsdb history "$id" --format json | holds '.changes == [] and .runs[3].hits > 0 and
		all(.runs[1:3][]; .status == "absent" and .id == null and .hits == 0 and .cycles == null) and
		any(.notes[]; startswith("flat: "))'
}

@test "builds may come back, and repeats have a spread" {
	local id
	id=$(hottest v1 scramble)
	use_empty_database
	hsdb ingest v1.data --tag a 2>/dev/null
	hsdb ingest v8.data --tag b 2>/dev/null
	record c build1 21
	record c build1 22 --append
	record d build1 23
	hsdb history "$id" --format json | holds '[.runs[].status] == ["same", "changed", "changed", "same"] and
		[.changes[].verdict] == ["slower", "faster"] and
		(.runs[2] | .recordings == 2 and .hits_min < .hits and .hits < .hits_max)'
	contains "$(hsdb history "$id")" Spread
}

@test "an id that comes to name another path is not followed there" {
	use_empty_database
	local first='	for (int i = 0; i < count; i++) sink += sink / 7 + i;'
	local second='	for (int i = 0; i < count; i++) sink ^= i;'
	local text='static volatile int sink;\nvoid work(int count)\n{\n%s\n%s\n}\nint main(void) { work(60); }\n'
	# shellcheck disable=SC2059
	printf "$text" "$first" "$second" | build_kernels before -fno-inline
	# shellcheck disable=SC2059
	printf "$text" $'\t/* a remark */\n'"$first" "$second" | build_kernels after -fno-inline
	record before before 1
	record after after 2
	local on_line='.chains | map(select(all(.sites[]; .line == $line)))[0].id' id
	id=$(hsdb report before --format json | jq -r --argjson line 5 "$on_line")
	[[ $(hsdb report after --format json | jq -r --argjson line 5 "$on_line") == "$id" ]]
	hsdb history "$id" --format json | holds '.runs[1].id == $moved and .runs[1].status == "moved" and
		.changes == [] and any(.notes[]; contains("--from after"))' \
		--arg moved "$(hsdb report after --format json | jq -r --argjson line 6 "$on_line")"
}

@test "runs can be named, ordered, or be recordings" {
	local id
	id=$(hottest v1 scramble)
	hsdb history "$id" v10 v1 --format json | holds '[.runs[].tag] == ["v10", "v1"] and .changes[0].verdict == "faster"'
	hsdb history "$id" v10 v9 v1 --order version --format json | holds '[.runs[].tag] == ["v1", "v9", "v10"]'
	hsdb history "$id" --from v7 --to v8 --format json | holds '[.runs[].change_point] == [false, true]'
	HSDB_DB=none hsdb history "$id" v1.data v8.data --format json | holds '[.changes[].tag] == ["v8.data"]'
	hsdb history --symbol scramble v1 v8.data --format json | holds '[.changes[].tag] == ["v8.data"]'
	[[ ! -e none ]]
}

@test "mistakes get suggestions" {
	refuses "scramble" hsdb history --symbol scrambel
	refuses "did you mean 'v10'" hsdb history --symbol scramble --from v10x
	refuses "v10" hsdb history --symbol scramble v1 v10x
	refuses "swap --from and --to" hsdb history --symbol scramble --from v5 --to v2
	refuses "cycles" hsdb history --symbol scramble -e branches
	refuses "in those modules" hsdb history --symbol scramble -d libc.so.6
	refuses "0000" hsdb history 0000000000000000
	refuses "--symbol" hsdb history scramble
	refuses "--pid" hsdb history --symbol scramble --pid 1
}

@test "the shared options hide runs, which still count for the change points" {
	local id
	id=$(hottest v1 scramble)
	hsdb history "$id" --top 2 -S scramble -d kernels --format json |
		holds '[.runs[].tag] == ["v11", "v12"] and [.changes[].tag] == ["v8"]'
	run -0 hsdb history --symbol scramble --percent-limit 15 --format csv
	[[ $(cut -d, -f1 <<<"$output" | xargs) == "tag v8 v9 v10 v11 v12" ]]
	refuses "leave the chain out" hsdb history "$id" -S probe
}

@test "an edit names its file as a site does" {
	hsdb history "$(hottest v1 scramble)" --to v8 --format json |
		holds '.runs[7].edits[0] | .file == "kernels.c" and (.path | endswith("/kernels.c"))'
}

@test "with no id it has each run's total, and the step with its line" {
	hsdb history --format json | holds '(.runs | length) == 12 and all(.runs[]; .low < .total and .total < .high) and
		[.changes[] | .kind, .from, .tag, [.findings[] | .function, .edits[0].line]] ==
			["step", "v7", "v8", ["scramble", $line]]' --argjson line "$(planted_line build8)"
	hsdb history v1 v2 v9 --format json | holds '[.changes[].tag] == ["v9"]'
	contains "$(hsdb history --to v7)" "No change beyond noise in 7 runs"
	hsdb history --symbol scramble --format json | holds '[.changes[].findings[].function] == ["scramble"]'
}

@test "--where chooses runs, and workloads are not joined silently" {
	use_empty_database
	local number
	for number in 7 8; do
		hsdb ingest "v$number.data" --tag "a$number" --meta bench=a --meta "commit=c$number" 2>/dev/null
		hsdb ingest "v$number.data" --tag "b$number" --meta bench=b --meta "commit=c$number" 2>/dev/null
	done
	hsdb list --where bench=a --where commit=c8 --format json | holds '[.runs[].tag] == ["a8"]'
	hsdb history --where bench=a --format json 2>&1 | holds '[.changes[] | .tag, .commits] == ["a8", "c7..c8"]'
	hsdb history --format json | holds '[.runs[].tag] == ["b7", "b8"] and any(.notes[]; contains("bench=a"))'
	contains "$(hsdb history --symbol scramble 2>&1 >/dev/null)" "choose one with --where"
	refuses "no run has this value" hsdb history --where bench=c
	refuses "KEY=VALUE" hsdb list --where bench
}

@test "a range of commits shortens a hash, and no other name" {
	use_empty_database
	hsdb ingest v7.data --tag v7 --meta commit=0123456789abcdef0123456789abcdef01234567 2>/dev/null
	hsdb ingest v8.data --tag v8 --meta commit=release-2024-02-01 2>/dev/null
	contains "$(hsdb history)" "(commits 0123456789ab..release-2024-02-01)"
}

@test "a function that flips between two levels is unstable, once" {
	use_empty_database
	local number=0 build
	for build in 1 8 9 2 3 8 4 9 8 5 6 9; do
		hsdb ingest "v$build.data" --tag "r$((number += 1))" 2>/dev/null
	done
	hsdb history --format json | holds '.changes == [] and [.unstable[].function] == ["scramble"]'
	hsdb history --symbol scramble --format json | holds '.changes == [] and .unstable'
}

@test "a function may be inlined, shortened, or in a module named by its path" {
	use_empty_database
	kernels | sed 's/^KERNEL scramble/__attribute__((always_inline)) static inline uint32_t scramble/' |
		build_kernels inlined
	record inlined inlined 1
	local name path=$PWD/inlined/kernels
	for name in scramble sc..ble; do
		hsdb history --symbol $name -d "$path" --format json |
			holds '.symbol == "scramble" and (.runs[0].hits | near($own; 3))' \
				--argjson own "$(hsdb report v1.data --functions -S scramble --format json | jq '.functions[0].hits')"
		contains "$(hsdb show --symbol $name -d "$path")" "state ^= state << 13"
	done
	hsdb ingest v1.data --tag apart 2>/dev/null
	hsdb history --symbol sc..ble --format json | holds 'all(.runs[]; .hits > 3) and .changes == []'
	refuses "several functions" hsdb history --symbol ch..
}

# answers: what the verbs that use the cache print.
answers() {
	hsdb history "$1" --format json && hsdb history --format json && hsdb history --symbol follow --order version &&
		hsdb html -o - | cksum
}

@test "the cache changes no answer, whether it is damaged, half written, stale or cannot be written" {
	local id wanted entry
	use_empty_database
	for entry in 6 7 8 10; do
		hsdb ingest "v$entry.data" --tag "v$entry" 2>/dev/null
	done
	id=$(hottest v6 scramble)
	wanted=$(answers "$id")
	local entries=("$HSDB_DB"/cache/*)
	((${#entries[@]} >= 6))
	touch -d yesterday "${entries[@]}"
	[[ $(answers "$id") == "$wanted" && -z $(find "$HSDB_DB/cache" -type f -mmin -60) ]]

	# A reader that is killed leaves an entry empty or cut short.
	: >"${entries[0]}"
	truncate -s 40 "${entries[1]}"
	printf 'damage' | dd of="${entries[2]}" bs=1 seek=50 conv=notrunc status=none
	cp "${entries[4]}" "${entries[3]}"
	[[ $(answers "$id") == "$wanted" ]]
	hsdb verify

	hsdb rename v7 other && hsdb rename v8 v7 && answers "$id" >/dev/null
	hsdb rename v7 v8 && hsdb rename other v7
	[[ $(answers "$id") == "$wanted" ]]
	hsdb merge "$HSDB_DB" --db "$BATS_TEST_TMPDIR/merged"
	[[ $(HSDB_DB=$BATS_TEST_TMPDIR/merged answers "$id") == "$wanted" ]]

	hsdb rm v7
	wanted=$(answers "$id")
	rm -r "$HSDB_DB/cache"
	: >"$HSDB_DB/cache"
	[[ $(answers "$id") == "$wanted" ]]
	rm "$HSDB_DB/cache"
	answers "$id" >/dev/null
	hsdb ingest v9.data --tag v8 --replace 2>/dev/null
	hsdb ingest v11.data --tag v10 --append 2>/dev/null
	[[ -z $(ls "$HSDB_DB/cache") ]]
	answers "$id" >/dev/null
	hsdb rm v6 v8 v10
	[[ -z $(ls "$HSDB_DB/cache") ]]
}

@test "following a chain through builds leaves no pairing to do for a function" {
	local wanted entries
	wanted=$(hsdb history --symbol follow --format json)
	hsdb merge .hsdb --db "$BATS_TEST_TMPDIR/db" >/dev/null
	use_empty_database
	hsdb history "$(hottest v1 scramble)" >/dev/null
	entries=$(ls "$HSDB_DB/cache")
	[[ $(hsdb history --symbol follow --format json) == "$wanted" && $(ls "$HSDB_DB/cache") == "$entries" ]]
}

@test "a cached explanation serves only the options that it was made with" {
	local options
	hsdb merge .hsdb --db "$BATS_TEST_TMPDIR/fresh" >/dev/null
	for options in '' '-S scramble' '-S probe' '--own *.h' '--scale none' '--percent-limit 99'; do
		read -ra options <<<"$options"
		rm -rf "$BATS_TEST_TMPDIR/fresh/cache"
		diff <(hsdb history "${options[@]}" --format json 2>&1) <(hsdb history "${options[@]}" --format json 2>&1)
		diff <(hsdb history "${options[@]}" --format json 2>&1) \
			<(HSDB_DB=$BATS_TEST_TMPDIR/fresh hsdb history "${options[@]}" --format json 2>&1)
	done
}

@test "kill -9 at each step of writing the cache changes no answer" {
	killat 999 true || skip "ptrace is not allowed here"
	local wanted point code=137
	wanted=$(hsdb history v6 v7 v8 v9 --format json)
	for ((point = 1; code == 137; point++)); do
		rm -rf .hsdb/cache
		code=0
		# killat follows one thread.
		on_one_processor killat "$point" hsdb history v6 v7 v8 v9 >/dev/null || code=$?
		[[ $(hsdb history v6 v7 v8 v9 --format json) == "$wanted" ]]
	done
	((code == 0 && point > 2 * $(find .hsdb/cache -type f | wc -l) && point > 6))
}

@test "readers that fill the cache beside a writer, which sweeps it, all give the same answer" {
	local wanted reader pids=()
	hsdb merge .hsdb --db "$BATS_TEST_TMPDIR/db" >/dev/null
	use_empty_database
	wanted=$(hsdb history --to v12 --format json)
	for reader in 1 2 3 4; do
		(for _ in 1 2 3; do
			((reader > 1)) || rm -rf "$HSDB_DB/cache" 2>/dev/null || true
			[[ $(hsdb history --to v12 --format json) == "$wanted" ]] || exit
		done) &
		pids+=($!)
	done
	for _ in 1 2 3; do
		hsdb ingest v1.data --tag more 2>/dev/null && hsdb rm more && hsdb compact
	done
	for reader in "${pids[@]}"; do
		wait "$reader"
	done
}
