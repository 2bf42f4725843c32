#!/usr/bin/env bats
# Findings and callers in generated programs, where one function has more edits, calls or callees
# than are tried one by one.
# shellcheck disable=SC2016

load common

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixtures have x86-64 addresses"
	common_setup
}

# each COUNT TEXT: the text for each number from 1, which stands in place of "@".
each() {
	awk -v count="$1" -v text="$2" 'BEGIN {
		for (i = 1; i <= count; i++) {
			line = text
			gsub(/@/, i, line)
			print line
		}
	}'
}

# ingest TAG: the program TAG/program with the samples on standard input, and their call chains.
ingest() {
	{
		echo "event cycles callchain branches=none"
		echo "elf $1/program"
		cat
	} | mkperf "$1.data"
	hsdb ingest "$1.data" --tag "$1" 2>/dev/null
}

# release TAG [FLAG...]: builds the source on standard input, where a frame's code starts at +4.
release() {
	mkdir "$1"
	cat >"$1/main.c"
	(cd "$1" && cc -O0 -g -fcf-protection=none main.c -o program "${@:2}")
}

# after_call TAG FUNCTION: the return address of its one call.
after_call() {
	objdump -d --no-show-raw-insn "$1/program" | grep -A1 -E "call.*<$2>" | awk -F: 'END { print "program:0x" $1 }' | tr -d ' '
}

# line_of TAG TEXT
line_of() {
	grep -nF -- "$2" "$1/main.c" | cut -d: -f1
}

# program_with FIRST MAIN: main does MAIN, after what FIRST declares. `work` is never edited.
program_with() {
	printf '%s\n' 'volatile int sink;' 'void work(void)' '{' 'sink++;' '}' "$1" 'int main(void)' '{' "$2" '}'
}

# slower_work [SAMPLES]: beside these, `work` has 1000 under main in the run "old", and 2000 in "new".
slower_work() {
	printf '%s\n' "$@" "sample work+4 repeat=1000 callers=$(after_call old work)" | ingest old
	printf '%s\n' "$@" "sample work+4 repeat=2000 callers=$(after_call new work)" | ingest new
}

@test "each of 600 edited functions of one caller is a finding with its own edit" {
	local version=0 tag
	for tag in old new; do
		((++version))
		program_with "$(each 600 "void f@(void)\n{\nsink = @ + ${version}000;\n}")" "$(each 600 'f@();')" | release $tag
		objdump -d --no-show-raw-insn $tag/program | awk -v repeat=$((version * version * 30)) '
			callee { sub(/:/, "", $1); print "sample " callee "+4 repeat=" repeat " callers=program:0x" $1 }
			{ callee = "" }
			/call.*<f[0-9]+>/ { callee = substr($NF, 2, length($NF) - 2) }' | ingest $tag
	done
	run -1 hsdb check old new --scale none --threshold 0 --top 0 --format json
	holds '(.findings | length) == 600 and all(.findings[];
		(.growth | near(300 / 600; 0.001)) and [.edits[].text] == ["sink = \(.function[1:]) + 2000;"])' <<<"$output"
}

@test "of 600 edits of a caller, the one before the call comes first" {
	program_with '' "$(each 600 'sink = @;\nsink ^= @;' | sed '/^sink = 500;/a work();')" | release old
	sed 's/^sink = /sink = -/' old/main.c | release new
	slower_work
	hsdb explain old new --scale none --format json |
		holds '[.findings[] | [.function, .edits[0].line]] == [["work", $line]]' --argjson line "$(line_of new '= -500;')"
}

@test "of 600 edited functions that a caller calls, the one whose instructions changed is named" {
	program_with "$(each 600 'void f@(void)\n{\nsink = @ + 0;\n}')" "$(each 600 'f@();')"$'\nwork();' | release old
	sed 's/\([0-9]*\) + 0;/0 + \1;/; s/0 + 400;/4000;/' old/main.c | release new
	slower_work "$(each 600 'sample f@+4')"
	hsdb explain old new --scale none --format json |
		holds '[.findings[] | [.function, [.edits[].line]]] == [["work", [$line]]]' --argjson line "$(line_of new '= 4000;')"
}

@test "library time without callers goes to the one of 600 edits that calls it by name" {
	each 600 'int __step_@_fast(void) { return @; }' | cc -shared -fPIC -xc - -o libsteps.so
	local version=0 tag
	for tag in old new; do
		((++version))
		program_with "$(each 600 'static int step_@_(int n) { return n; }')" \
			"$(each 600 "sink = step_@_($version);\nsink ^= @;")" | release $tag
		{
			echo "elf libsteps.so"
			each 600 'sample __step_@_fast'
			echo "sample __step_400_fast repeat=$((version * 1000))"
			echo "sample main+4 repeat=1000"
		} | ingest $tag
	done
	hsdb explain old new --own main.c --scale none --format json |
		holds '[.findings[] | [.function, [.edits[].line]]] == [["libsteps.so", [$line]]]' \
			--argjson line "$(line_of new 'step_400_(2)')"
}

# assemble: functions from lines of "NAME framed|frameless INSTRUCTIONS", as the program of "t".
assemble() {
	mkdir t
	awk '{
		name = $1; framed = $2 == "framed"; $1 = $2 = ""
		print ".globl " name "; .type " name ", @function; " name ": .cfi_startproc"
		if (framed) print "push %rbp; .cfi_offset 6, -16; mov %rsp, %rbp; .cfi_def_cfa 6, 16"
		print $0 "; ret; .cfi_endproc; .size " name ", . - " name
	}' | cc -nostdlib -no-pie -Wl,--build-id,-e,main -xassembler - -o t/program
}

@test "each of 5,000 tail calls of one function gives it back as a caller, with the call" {
	{
		echo "main framed call hub"
		echo "hub frameless $(each 5000 '{disp32} jz f@' | paste -sd';')"
		each 5000 'f@ framed nop'
	} | assemble
	each 5000 'sample f@+4 callers=main+9' | ingest t
	diff <(each 5000 'main;hub;f@ 1000' | sort) <(hsdb export t --to folded | sort)
	calltree .hsdb t >tree
	[[ $(awk '{ print $2 }' tree | grep -v '[~?]' | sort -u | wc -l) == 5000 ]]
}

@test "behind an indirect call with 600 callees, each leaf gets the one that calls it" {
	{
		echo "main framed call *%rax"
		each 600 'g@ framed call f@\nf@ frameless nop'
	} | assemble
	each 600 'sample f@ callers=main+6\nsample g@+4 callers=main+6' | ingest t
	diff <(each 600 'main;g@ 1000\nmain;g@;f@ 1000' | sort) <(hsdb export t --to folded | sort)
}

# way_beside COUNT: the stack of `leaf`, which `hub` reaches by `near`, and perhaps by `far`.
way_beside() {
	{
		echo "main framed call hub"
		echo "hub frameless jz near; jz far"
		echo "near frameless jz leaf"
		echo "far frameless $(each "$1" 'jz other' | paste -sd';')"
		echo "other framed nop"
		echo "leaf framed nop"
	} | assemble
	echo 'sample leaf+4 callers=main+9' | ingest t
	[[ $(hsdb export t --to folded) == 'main;hub;near;leaf 1000' ]]
	calltree .hsdb t >tree
}

@test "a way is certain if the search shows that there is no other" {
	way_beside 4000
	[[ $(<tree) != *'~'* ]]
}

@test "a way is an estimate if the search ends before it has tried all others" {
	way_beside 5000
	contains "$(<tree)" '~'
}
