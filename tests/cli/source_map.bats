#!/usr/bin/env bats
# The source map, on tests/programs/releases.c before and after edits whose right answers are known.

load common

# edit NAME SED-SCRIPT: NAME/work.c
edit() {
	mkdir -p "$1"
	sed -E "$2" "$ROOT/tests/programs/releases.c" >"$1/work.c"
}

# record NAME [FLAG...]: NAME/run.data, a recording of the C files there.
record() {
	(cd "$1" && gcc -O2 -g -fno-ipa-icf "${@:2}" -o work ./*.c)
	tracesim -o "$1/run.data" -n 500 "$1/work"
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || return 0
	common_setup
	edit old ''
	record old
}

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
	ln -s "$BATS_FILE_TMPDIR/old" old
}

# map SED-SCRIPT [OPTION]: the map from the program to its edited self, in the file `map`.
map() {
	edit new "$1"
	record new
	printmap "${@:2}" old/run.data new/run.data >map
}

at() { # DIR/FILE TEXT
	echo "${1#*/}:$(grep -nF "$2" "$1" | head -1 | cut -d: -f1)"
}

edits_are() {
	diff <(printf '%s\n' "$@" | grep . | sort) <(grep -E '^(change|move|rename) ' map | sort)
}

has() {
	grep -qxE "$1" map || { cat map; false; }
}

@test "comments, spacing and line breaks are no edits, and lines keep their numbers" {
	map '1s|$|\n// more\n|; s|seen\[1\] = x;|& /* note */|; s/x \* 1103515245 \+/x * 1103515245\n+/; s/\} else \{/}\nelse\n{/; s/$/\r/'
	edits_are
	has "line $(at old/work.c 'seen[4]') $(at new/work.c 'seen[4]') no"
	has 'function branchy branchy unedited no'
}

@test "another constant changes the instructions, and another name for a variable does not" {
	local option line
	for option in '' --no-source; do
		map 's/n \+ 11/n + 12/; /unsigned mix/,/^}/s/\<x\>/value/g' $option
		line=$(at old/work.c 'n + 11')
		has "change $line\+1 $line\+1"
		has "line $line $line yes"
		has "line $(at old/work.c 'seen[8]') $(at old/work.c 'seen[8]') no"
		has 'function folding folding edited yes'
		has 'function mix mix edited no'
		has 'function calling calling unedited no'
	done
}

@test "an edit of a header without code is listed, and shows in the functions that use it" {
	local version
	for version in 7 5; do
		edit "v$version" '1s/$/\n#include "step.h"/; s/x >> 7/x >> STEP/'
		printf '/* How far. */\n#define STEP %d\n' "$version" >"v$version/step.h"
		record "v$version"
	done
	printmap v7/run.data v5/run.data >map
	edits_are 'change step.h:2+1 step.h:2+1'
	has 'function mix mix unedited yes'
	has 'function branchy branchy unedited no'
	printmap old/run.data v5/run.data >map
	has 'change - step.h:2\+1'
}

@test "a renamed function keeps its number, with text or with hashes" {
	local option definition call
	definition=$(at old/work.c 'unsigned mix') call=$(at old/work.c 'mix(n)')
	for option in '' --no-source; do
		map 's/\<mix\>/stir/' $option
		edits_are "rename $definition+1 $definition+1" "rename $call+1 $call+1"
		has 'function mix stir unedited no'
		has 'function calling calling unedited no'
	done
}

@test "a function that goes to a new file is moved" {
	edit new '/^__attribute__.* folding/,/^}/d; /^static inline/,/^}/d; s/^int main.*/unsigned folding(unsigned);\n&/'
	{
		echo 'extern volatile unsigned seen[16];'
		sed -n '/^static inline/,/^}/p; /^__attribute__.* folding/,/^}/p' old/work.c
	} >new/part.c
	record new
	printmap old/run.data new/run.data >map
	has "move $(at old/work.c 'unsigned folding')\+10 $(at new/part.c 'unsigned folding')\+10"
	has "line $(at old/work.c 'seen[7]') $(at new/part.c 'seen[7]') no"
	has 'function folding folding unedited no'
}

@test "lines that are extracted keep their numbers, in a function that is known to be new" {
	map '/seen\[7\] = n/,/seen\[8\] = sum/c\sum = step(n, sum);
		/^__attribute__.* folding/i\static __attribute__((noinline)) unsigned step(unsigned n, unsigned sum)\n{\nseen[7] = n;\nsum += fold(n + 11);\nseen[8] = sum;\nreturn sum;\n}'
	has "line $(at old/work.c 'seen[7]') $(at new/work.c 'seen[7]') .*"
	has 'function lacked step edited yes'
	has 'function folding folding edited yes'
}

@test "a function that was only not sampled is not known to be new" {
	map 's/= elder;/= younger;/'
	has 'function elder unknown unedited unknown'
	has 'function unknown younger unedited unknown'
}

@test "a line that moves within its function is an edit" {
	map '/seen\[1\] = x/d; s/^\t\tseen\[4\] = sum;/&\n\t\tseen[1] = x;/'
	edits_are "change $(at old/work.c 'seen[1] =')+1 $(at new/work.c 'seen[1] =')+1"
	has 'function branchy branchy edited .*'
}

@test "a copy that keeps the old text does not take the place of an edited function" {
	map '/^__attribute__.* calling/,/^}/{H;s/seen\[5\] = n/seen[5] = n + 1/;/^}/{G;s/calling/legacy/}}'
	has "change $(at old/work.c 'seen[5]')\+1 $(at new/work.c 'seen[5]')\+1"
	has "line $(at old/work.c 'seen[6]') $(at new/work.c 'seen[6]') no"
}

@test "without DWARF a function is its symbol, through renames" {
	edit bare ''
	edit new 's/\<branchy\>/forking/; s/x >> 7/x >> 5/'
	record bare -g0
	record new -g0
	printmap bare/run.data new/run.data >map
	edits_are
	has 'function branchy forking unedited no'
	has 'function mix mix unedited yes'
}

@test "two files of one name in different folders are not compared if they share nothing" {
	local part
	for part in lexer parser; do
		edit "$part" "1s|\$|\\n#include \"$part/table.h\"|"
		mkdir "$part/$part"
		seq -f "#define ${part}_%g 1" 60 >"$part/$part/table.h"
		record "$part"
	done
	printmap lexer/run.data parser/run.data >map
	edits_are 'change work.c:2+1 work.c:2+1' 'change table.h:1+60 -' 'change - table.h:1+60'
}
