#!/usr/bin/env bats
# All verbs agree. Releases of tests/programs/kernels.c are drawn from SEED, with shifted lines,
# edits, renames, inlining and -O levels.
# shellcheck disable=SC2016

load common
load ../support/kernels

RELEASES=5
NAMES=(checksum classify probe scramble divide count_bits chase polynomial)

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
	RANDOM=${SEED:-1}
	local number edits='' levels=(-O1 -O2 -Os -O1 -O0) name
	kernels >source.c
	for ((number = 1; number <= RELEASES; number++)); do
		name=${NAMES[RANDOM % 8]}
		slow_down "$name" <source.c >next.c && mv next.c source.c
		name=${NAMES[RANDOM % 8]}
		case $((number % 2)) in
		0) edits+="s/^KERNEL $name(/__attribute__((always_inline)) static inline uint32_t $name(/;" ;;
		1) edits+="s/\\b$name\\b/${name}_$number/;" ;;
		esac
		local level=${levels[(number + ${SEED:-1}) % 5]} shift=$RANDOM
		sed "$edits" source.c | shift_lines "$shift" | build_kernels "build$number" "$level"
		tracesim -f work -n 3000 -d 16 -s "$number" -o run.data -- "build$number/kernels" "$number" 1 10
		hsdb ingest run.data --tag "v$number" 2>/dev/null
	done
	tracesim -f work -n 4000 -d 16 -s 9 -o run.data -- "build$RELEASES/kernels" 9 1 10
	hsdb ingest run.data --tag again 2>/dev/null
	hsdb html --top 0 -o - | sed -n '/ id="data">/,/^<\/script>/{s/^<[^>]*>//;p}' >page.json
}

setup() {
	common_setup
	cd "$BATS_FILE_TMPDIR" || return
	mapfile -t TAGS < <(jq -r '.runs[].tag' page.json)
}

# for_each_pair FUNCTION: calls it with two tags and their places.
for_each_pair() {
	local before after
	for ((after = 1; after < ${#TAGS[@]}; after++)); do
		for ((before = 0; before < after; before++)); do
			"$1" "${TAGS[before]}" "${TAGS[after]}" $before $after
		done
	done
}

scales_agree() {
	{
		hsdb diff "$1" "$2" --format json
		hsdb diff "$1" "$2" --format json -s srcline
		hsdb diff "$1" "$2" --format json --stream -S work
		hsdb diff "$1" "$2" --format json --blocks
		hsdb diff "$1" "$2" --format json -c cycles
		hsdb check "$1" "$2" --format json || (($? == 1))
		hsdb history --symbol work "$1" "$2" --format json
	} | jq -s 'map(.scale.factor // .runs[1].factor)' | holds '
		length == 7 and .[0] > 0 and unique == [$page[0].pairs[] | select(.[:2] == [$a, $b])[3]]' \
		--slurpfile page page.json --argjson a "$3" --argjson b "$4"
}

@test "any two runs have one scale in every view of diff, in check, in history and in the page" {
	for_each_pair scales_agree
}

# The page's rows for two runs, as its script reads them.
PAGE_ROWS='
	. as $page | (.pairs | map(.[:2]) | index([[$a, $b]])) as $pair |
	def side: if . == 0 then null else {id: $page.paths[.[0][0][0]][0], count: .[1], hits: .[2]} end;
	def row(code; old; new): {
		status: $page.statuses[code / 8 | floor], verdict: $page.verdicts[code % 8].name,
		old: (old | side), new: (new | side)
	};
	[.chains[] | select(.cells[$a] != 0 or .cells[$b] != 0) |
		(.findings | gsub("(?<c>\\D)(?<n>\\d+)"; .c * (.n | tonumber)) | explode[$pair]) as $letter |
		row(if $letter < 97 then $letter - 65 else $letter - 71 end; .cells[$a]; .cells[$b]) | select(.status)] +
	[.standIns[] | select(.[2][:2] == [$a, $b]) | row(.[1]; .[3]; .[4])]'

rows_agree() {
	hsdb diff "$1" "$2" --stream --format json >diff.json
	jq --argjson a "$3" --argjson b "$4" "$PAGE_ROWS" page.json | holds '
		def tells($row): .status == $row.status and .verdict == $row.verdict and
			all([.old, $row.old], [.new, $row.new]; .[0].id == .[1].id and
				(.[1].hits // 0) as $hits | (.[0].hits // 0 | near($hits; 0.001)));
		. as $shown | length > 5 and all($shown[]; . as $one | any($diff[0].rows[]; . as $row | $one | tells($row))) and
		all($diff[0].rows[] | select(.significant); . as $row | any($shown[]; tells($row)))' --slurpfile diff diff.json
	{ hsdb check "$1" "$2" --threshold 0 --format json || (($? == 1)); } | holds '
		all(.rows[] | select(.kind == "chain"); . as $row | any($diff[0].rows[];
			[.new.id, .status, .verdict, .new.hits] == ($row | [.id, .status, .verdict, .new.hits])))' --slurpfile diff diff.json
	local row
	while read -r row; do
		hsdb history "$(jq -r .old.id <<<"$row")" "$1" "$2" --format json | holds '
			.runs[1].status == ($row.status | sub("old_only"; "absent")) and
			(.runs[0].hits | near($row.old.hits; 1e-5)) and (.runs[1].hits | near($row.new.hits // 0; 1e-5)) and
			.runs[1].id == $row.new.id' --argjson row "$row"
	done < <(jq -c '[.rows[] | select(.old.hits > 0.5)] | group_by(.status)[][0]' diff.json)
}

@test "any two runs have the same rows, hits, statuses and verdicts in diff, check, the page and history" {
	for_each_pair rows_agree
}

@test "over all runs, diff, history and the page have the same hits, and the last two the same change points" {
	hsdb diff "${TAGS[@]}" --stream --format json >all.json
	local count=0 rank id
	while read -r rank id; do
		hsdb history "$id" --format json >part.json
		holds '$page[0].chains[$rank] as $chain | . as $history |
			($diff[0].rows[] | select(any(.runs[0].ids[]?; . == $id))) as $row |
			all(range(.runs | length); . as $run | $history.runs[$run].hits |
				near($row.runs[$run].hits // 0; 1e-5) and near(($chain.cells[$run] | arrays[2]) // 0; 0.001)) and
			[.runs[].factor] == $page[0].factors and
			[.changes[] | [.tag, .verdict]] == [$chain.changes[] | [$page[0].runs[.[0]].tag, $page[0].verdicts[.[1]].name]]' \
			--slurpfile page page.json --slurpfile diff all.json --argjson rank "$rank" --arg id "$id" <part.json
		count=$((count + $(jq '.changes | length' part.json)))
	done < <(jq -r '. as $page | .chains | to_entries[] | select(.value.cells[0] != 0) |
		"\(.key) \($page.paths[.value.cells[0][0][0][0]][0])"' page.json)
	((count > 0))
}

# Runs that do not all stay loaded are printed from excerpts.
@test "a diff of many runs says of each chain and block what a diff of two does" {
	local run view
	for view in --stream --blocks; do
		hsdb diff "${TAGS[@]}" $view --format json >all.json
		for ((run = 1; run < ${#TAGS[@]}; run++)); do
			hsdb diff v1 "${TAGS[run]}" $view --format json | holds '
				def singles: map(select(. and ((.ids | length) <= 1)) | {key: (.id // .dso + .start_address + .end_address), value: .});
				([.rows[].new] | singles | from_entries) as $two |
				[$all[0].rows[].runs[$run]] | singles | map(select($two[.key] and $two[.key].count == .value.count)) |
				length > 20 and all(.value == $two[.key])' --slurpfile all all.json --argjson run $run
		done
	done
	annotations() {
		hsdb diff "$@" --stream -v --top 0 | grep -oE '\([A-Z_]+ [^()]*cycles:[^()]*\)' | sort -u
	}
	[[ $(annotations v1 v1) == *cycles:* && $(annotations v1 v1 v1 v1 v1 v1) == "$(annotations v1 v1)" ]]
}

@test "a diff of many runs is the same on one processor" {
	diff <(hsdb diff "${TAGS[@]}" --stream --format json) <(on_one_processor hsdb diff "${TAGS[@]}" --stream --format json)
}

@test "a diff of 1,200 runs fits in 100 MB" {
	local many
	! grep -qaE '__(asan|tsan)_init' "$BUILD/hsdb" || skip "a sanitizer needs more address space"
	mapfile -t many < <(for _ in {1..200}; do printf '%s\n' "${TAGS[@]}"; done)
	(ulimit -d 100000 && hsdb diff "${many[@]}" && hsdb diff "${many[@]}" --stream --top 1) >/dev/null
}
