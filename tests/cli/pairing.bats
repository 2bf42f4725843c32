#!/usr/bin/env bats
# Pairing, on tests/programs/releases.c before and after edits whose right answers are known.

load common

# build NAME SED-SCRIPT [FLAG...]: NAME/run.data, a recording of the edited program.
build() {
	mkdir -p "$1"
	sed -E "$2" "$ROOT/tests/programs/releases.c" >"$1/${FILE:-work.c}"
	(cd "$1" && gcc -O2 -g -fno-ipa-icf "${@:3}" -o "${PROGRAM:-work}" "${FILE:-work.c}")
	tracesim -o "$1/run.data" -n 1500 -s "${#1}" "$1/${PROGRAM:-work}"
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || return 0
	common_setup
	build old ''
	build bare '' -g0
}

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
	cp -a "$BATS_FILE_TMPDIR"/{old,bare} .
	hsdb ingest old/run.data --tag old 2>/dev/null
}

# shellcheck disable=SC2016 # jq's variables
DEFINITIONS='
	def names: [.sites[]? | ., .inlined_in[]? | .function];
	def through($f): [.rows[] | select([.old, .new] | any(. != null and .hits > 1 and (names | index($f))))];
	def statuses($f): through($f) | map(.status) | unique;
	def marked: [.sites[]? | select(.changed).line] | unique;'

# expect FILTER [DIFF-ARGUMENT...]: holds for the chains of the run old and of new/run.data.
expect() {
	local arguments=("${@:2}")
	((${#arguments[@]})) || arguments=(old new/run.data)
	hsdb diff --stream --format json "${arguments[@]}" | holds "$DEFINITIONS $1"
}

# Runs with line tables and no source, as old_lines and new_lines.
ingest_without_source() {
	build stale ''
	rm stale/*.c new/*.c
	hsdb ingest stale/run.data --tag old_lines 2>/dev/null
	hsdb ingest new/run.data --tag new_lines 2>/dev/null
}

line_of() { # FILE TEXT
	grep -nF "$2" "$1" | head -1 | cut -d: -f1
}

@test "a run against itself has only same rows, of chains and of blocks" {
	expect '(.rows | length > 4 and all(.status == "same")) and .paired.old == 100' old old
	hsdb diff --blocks --format json old old | holds '.rows | length > 4 and all(.status == "same")'
}

@test "comments, blank lines and spacing move a chain and do not change it" {
	build new '/seen\[1\] = x/s|$| /* note */\n\n// more|; s/seen\[5\] = n/seen[5]\t=  n/; s/$/\r/; 1s/^/\xef\xbb\xbf/'
	expect 'statuses("branchy") == ["moved"] and statuses("calling") == ["same"] and .paired.old > 99'
	hsdb diff --blocks --format json old new/run.data |
		holds '[.rows[] | select(.old.symbol == "branchy" and .old.hits > 1).status] | length > 1 and all(. == "moved")'
	ingest_without_source
	expect 'statuses("branchy") == ["moved"] and statuses("calling") == ["same"]' old_lines new_lines
}

@test "with line hashes only, an inserted comment is no change but an edit is" {
	build new '/seen\[1\] = x/s|$|\n// note|; s/seen\[6\] = sum/seen[6] = sum + 1/'
	hsdb ingest old/run.data --tag old_hashes --no-source
	hsdb ingest new/run.data --tag new_hashes --no-source
	expect 'statuses("branchy") == ["moved"] and (statuses("calling") | index("changed"))' old_hashes new_hashes
}

@test "an edit between a chain's sites changes the paths through it and no others" {
	build new 's/sum \^= x \* 7/sum ^= x * 11/'
	run -0 hsdb diff --stream old new/run.data
	contains "$output" "* old work.c:$(line_of old/work.c 'x * 7')  sum ^= x * 7;"
	contains "$output" "* new work.c:$(line_of old/work.c 'x * 7')  sum ^= x * 11;"
	# The else arm is taken a quarter of the time.
	# shellcheck disable=SC2016 # jq's variables
	expect 'through("branchy") | map(select(.status == "changed").old.hits) as $changed
		| map(select(.status != "changed").old.hits) as $kept | ($changed | add) < ($kept | add) and $changed != []'
	expect 'statuses("folding") == ["same"] and .paired.new > 99'
}

@test "inserted and deleted lines of code change a chain, and pair without source too" {
	build new '/seen\[7\] = n/s/$/\n\t\tseen[11] = 5;/; /seen\[1\] = x/d'
	expect 'statuses("folding") == ["changed"] and statuses("branchy") == ["changed"] and statuses("elder") == ["same"]'
	ingest_without_source
	expect '.paired.old > 98 and .paired.new > 98' old_lines new_lines
}

@test "an edit of the line that a function is inlined at counts" {
	build new 's/fold\(n \+ 11\)/fold(n + 12)/'
	expect 'statuses("folding") == ["changed"] and statuses("branchy") == ["same"]'
}

@test "an edited line without code of its own counts between two lines of the path" {
	build first '/seen\[7\] = n/s/.*/&\n\t\tenum { STEP = 1 };/; s/seen\[8\] = sum/& + STEP/'
	build new '/seen\[7\] = n/s/.*/&\n\t\tenum { STEP = 2 };/; s/seen\[8\] = sum/& + STEP/'
	expect 'statuses("folding") == ["changed"]' first/run.data new/run.data
}

@test "a renamed function, file and program are moved, with source or without" {
	FILE=job.c PROGRAM=job-2 build new 's/\<mix\>/stir/; s/\<branchy\>/forking/'
	local filter='statuses("mix") == ["moved"] and statuses("forking") == ["moved"] and .paired.old > 99'
	expect "$filter"' and all(.rows[]; .status != "changed")'
	hsdb history --symbol mix --format json old new/run.data | holds '.runs[1] | .status == "moved" and .hits > 1'
	ingest_without_source
	expect "$filter" old_lines new_lines
}

@test "a function that moves within its file keeps its rows" {
	build new '/^__attribute__.* branchy/,/^}/{H;d}; /^unsigned \(\*volatile sibling/{x;G}'
	expect 'statuses("branchy") == ["same"] and statuses("elder") == ["same"]'
}

@test "a sibling that takes over the work is not a rename" {
	build new 's/= elder;/= younger;/'
	local filter='statuses("elder") == ["old_only"] and statuses("younger") == ["new_only"]'
	expect "$filter"
	ingest_without_source
	expect "$filter" old_lines new_lines
	build new_bare 's/= elder;/= younger;/' -g0
	expect "$filter" bare/run.data new_bare/run.data
}

@test "a call that is inlined makes one chain of two pieces" {
	build new 's/static __attribute__\(\(noinline\)\)/static inline __attribute__((always_inline))/'
	expect 'through("calling") | max_by(.new.hits) | .status == "moved" and (.old.ids | length) == 2 and (.new.ids | length) == 1'
}

@test "a path that only one run takes in an unchanged function pairs with its inlined copy" {
	# Both runs call branchy() for its first arm. For the second arm, the new one has it inlined.
	local both='s/^__attribute__\(\(noinline\)\) (unsigned branchy)/\1/
		/total \+= (calling|folding|sibling)/d
		s/total \+= branchy/sibling = branchy, bias = 4, sibling(rounds), bias = 0, &/'
	local flags=(-fno-inline-functions -fno-inline-small-functions)
	build called "$both" "${flags[@]}"
	build inlined "$both; s/^int main/__attribute__((flatten)) &/" "${flags[@]}"
	expect '[through("branchy")[] | select(.old.hits > 20).status] | sort == ["moved", "same"]' \
		called/run.data inlined/run.data
}

@test "the two arms of a branch never pair, however they are laid out" {
	build first 's/bias = 3/bias = 4/; s/if \((.*)\) \{/if (__builtin_expect(\1, 1)) {/'
	build new 's/bias = 3/bias = 0/; s/if \((.*)\) \{/if (__builtin_expect(\1, 0)) {/; s|/ bias|/ 3|'
	expect 'statuses("branchy") == ["new_only", "old_only"]' first/run.data new/run.data
}

@test "another layout of the same arms pairs each with itself" {
	build first 's/if \((.*)\) \{/if (__builtin_expect(\1, 1)) {/'
	build new 's/if \((.*)\) \{/if (__builtin_expect(\1, 0)) {/'
	# One arm runs three times as often as the other, so a wrong pair shows in the executions.
	expect 'through("branchy") | length >= 2 and all(.old != null and .new != null)
		and (max_by(.old.hits) == max_by(.new.hits))' first/run.data new/run.data
}

@test "with symbols only, same needs the same instructions" {
	build new 's/seen\[8\] = sum/seen[8] = -sum/; s/x \^= x >> 7/x += x >> 7/; s/\<branchy\>/forking/' -g0
	expect 'statuses("folding") == ["changed"] and statuses("mix") == ["changed"] and
		statuses("elder") == ["same"] and statuses("forking") == ["moved"]' bare/run.data new/run.data
}

@test "a build with lines pairs with the same code without them" {
	expect '.paired.old > 99 and .paired.new > 99' old bare/run.data
}

@test "programs that cannot be found pair only if they are one build" {
	build first '' -Wl,--build-id=0x0123456789abcdef
	PROGRAM=copy build again '' -Wl,--build-id=0x0123456789abcdef
	build new '' -Wl,--build-id=0xfedcba9876543210
	rm first/work again/copy new/work
	expect '.paired.old > 99' first/run.data again/run.data
	expect '.paired.old == 0' first/run.data new/run.data
}

@test "a run that has two builds of a program pairs all that it has of either" {
	build new 's/sum \^= x \* 7/sum ^= x * 11/'
	hsdb ingest old/run.data new/run.data --tag both 2>/dev/null
	expect '.paired.new == 100 and (statuses("folding") == ["same"])' both old
	expect '.paired.old == 100 and (statuses("folding") == ["same"])' new/run.data both
}

@test "two unrelated programs of one name pair only in libc" {
	local name body
	for name in a b; do
		body='for (int i = 0; i < 40; i++) { sink += rand(); sink += strlen(text); }'
		[[ $name == a ]] || body='int n = 40; while (n--) { if (atoi(text) > n) sink = 0; else sink *= 3; sink -= rand() % 7; }'
		mkdir "$name"
		printf '#include <stdlib.h>\n#include <string.h>\nvolatile long sink; char text[] = "12";\nint main(void)\n{\n%s\nreturn 0;\n}\n' \
			"${body//; /;$'\n'}" >"$name/main.c"
		(cd "$name" && gcc -O2 -g main.c)
		tracesim -o "$name/run.data" -n 1500 "$name/a.out"
	done
	expect '[.rows[] | select(.old and .new)] | length > 0 and all(.old | names | index("main") | not)' a/run.data b/run.data
}

@test "--before and --after supply the source, if it is what was compiled" {
	build new 's/seen\[8\] = sum/seen[8] = sum + 1/'
	cp -a new after
	ingest_without_source
	expect 'statuses("folding") | index("changed") | not' old_lines new_lines
	expect 'statuses("folding") == ["changed"] and statuses("elder") == ["same"]' old_lines new_lines --before old --after after
	sed -i '1s/^/\n\n\n\n\n/' after/work.c
	run -0 --separate-stderr hsdb diff --stream old_lines new_lines --before old --after after
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "after/work.c: not the version that work was built from"
	[[ $output != *"* new work.c"* ]]
	mkdir empty
	run -0 --separate-stderr hsdb diff --stream old_lines new_lines --before old --after empty
	contains "$stderr" "empty: has none of the source files of new_lines"
	refuses "missing: No such file or directory" hsdb diff --stream old_lines new_lines --before old --after missing
}

@test "--changed-func marks all that passes through a function, inlined or not" {
	expect 'statuses("folding") == ["changed"] and statuses("mix") == ["changed"] and statuses("branchy") == ["same"]
		and (through("mix") | all(.new | marked != []))' old old --changed-func fold --changed-func mix
	refuses "did you mean --changed-func branchy?" hsdb diff --stream old old --changed-func branchi
}

@test "generated edits pair at most 1% of the hits wrongly, and none is missed" {
	run -0 "$ROOT/tools/bench/wrong-pairs" 1 "${PAIRING_SEEDS:-10}"
	awk 'NR > 1 { rows++; if ($2 < 50 || $3 > 1 || $4 > 0) exit 1 } END { exit rows != 4 }' <<<"$output"
}

@test "of many renamed libraries that share a name, each finds the one with its other function" {
	local number run own
	for run in 1 2; do
		for number in {1..70}; do
			own=$((run == 1 ? number : 71 - number))
			printf 'int %s(int x)\n{\n\treturn x * 7 + %d;\n}\n' shared 1 "own$own" "$run" |
				gcc -x c -O0 -shared -nostdlib -o "jitted-$run-$number.so" -
			echo "elf jitted-$run-$number.so"
			echo "sample own$own repeat=30"
			echo "sample shared repeat=$((own == run ? 2000 : 30))"
		done | mkperf "$run.data"
	done
	hsdb explain 1.data 2.data --format json | holds '
		[.findings[] | [.dso, .growth > 0]] | sort == [["jitted-2-69.so", true], ["jitted-2-70.so", false]]'
}
