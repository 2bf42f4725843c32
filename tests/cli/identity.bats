#!/usr/bin/env bats
# Identity follows the source: refactorings and new names that leave the work as it was.

load common

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	common_setup
}

# release TAG SOURCE-FILE COMPILER...: builds standard input, and stores a recording as TAG, and
# again without source as TAG_lines.
release() {
	mkdir "$1"
	cat >"$1/$2"
	(cd "$1" && "${@:3}" -g -o work "$2")
	tracesim -o "$1/run.data" -n "${SAMPLES:-1000}" "$1/work"
	hsdb ingest "$1/run.data" --tag "$1" 2>/dev/null
	rm "$1/$2"
	hsdb ingest "$1/run.data" --tag "$1_lines" 2>/dev/null
}

edited() { # TAG SED-SCRIPT [FLAG...]
	sed -E "$2" "$ROOT/tests/programs/releases.c" | release "$1" work.c gcc -O2 "${@:3}"
}

# pairs OLD NEW [FILTER]: nearly all hits are paired, in rows whose sides run about equally often.
pairs() {
	hsdb diff --stream --format json --top 0 "$1" "$2" | holds '.paired.old > 95 and .paired.new > 95 and
		all(.rows[] | select(.old.hits > 5 and .new); .new.hits / .old.hits | . > 0.5 and . < 2) and '"${3:-true}"
}

symbol_became() { # OLD NEW OLD-SYMBOL NEW-SYMBOL
	hsdb history --symbol "$3" --format json "$1" "$2" | holds ".runs[1].symbol == \"$4\""
}

@test "lines that are extracted into a function pair, inlined or not, and so does the reverse" {
	local kind
	edited old ''
	for kind in noinline always_inline; do
		edited "$kind" '/seen\[7\] = n/,/seen\[8\] = sum/c\sum = step(n, sum);
			/^__attribute__.* folding/i\static inline __attribute__(('"$kind"')) unsigned step(unsigned n, unsigned sum)\n{\nseen[7] = n;\nsum += fold(n + 11);\nseen[8] = sum;\nreturn sum;\n}' -w
		pairs old "$kind"
		pairs "$kind" old
	done
}

@test "a call that goes through a new wrapper pairs" {
	edited old ''
	edited new 's/sum \+= mix\(n\)/sum += wrap(n)/
		/^__attribute__.* calling/i\static inline unsigned wrap(unsigned n)\n{\nreturn mix(n);\n}'
	pairs old new
	pairs old_lines new_lines
}

@test "a function whose body goes to another name behind it pairs" {
	edited old ''
	edited new 's/unsigned branchy\(unsigned n\)/unsigned body(unsigned n)/
		/^__attribute__.* calling/i\__attribute__((noinline)) unsigned branchy(unsigned n)\n{\nreturn n ? body(n) : 0;\n}'
	pairs old new
}

lambdas() { # FIRST-STATEMENT
	cat <<END
volatile unsigned long sink;
template <class F> __attribute__((noinline)) void repeat(unsigned long times, F step)
{
	for (unsigned long i = 0; i < times; i++)
		step(i);
}
int main()
{
	$1
	repeat(20, [](unsigned long n) __attribute__((noinline)) {
		for (unsigned long k = n | 4096; k; k >>= 1)
			sink = sink + k;
	});
	repeat(60, [](unsigned long n) __attribute__((noinline)) {
		if (n & 4)
			sink = sink ^ n;
	});
}
END
}

@test "lambdas pair when a new one above them takes the first number" {
	type g++ clang++ || skip "a compiler is not installed"
	local compiler
	for compiler in g++ clang++; do
		lambdas '' | release "old$compiler" work.cc "$compiler" -O1
		lambdas 'repeat(1, [](unsigned long n) __attribute__((noinline)) { sink = n; });' |
			release "new$compiler" work.cc "$compiler" -O1
		pairs "old$compiler" "new$compiler" 'all(.rows[]; .status != "changed" or .old.hits < 2)'
		pairs "old${compiler}_lines" "new${compiler}_lines"
	done
	symbol_became oldg++ newg++ 'main::{lambda(unsigned long)#1}::operator()' 'main::{lambda(unsigned long)#2}::operator()'
}

@test "a function pairs with another of the same code, as a linker may fold the two" {
	local twin='s/n \* 101/n * 100/; /unsigned younger/,/^}/{s/\<sum\>/all/g; s/do \{/do\n{/}'
	edited old "$twin" -fno-ipa-icf
	edited new "$twin; s/= elder;/= younger;/" -fno-ipa-icf
	pairs old new
	symbol_became old new elder younger
}

many() { # PREFIX
	local i
	echo 'volatile unsigned sink;'
	for ((i = 0; i < 80; i++)); do
		printf 'void %s%d(void)\n{\n\tfor (int i = 0; i < 9; i++)\n\t\tsink += %d;\n}\n' "$1" "$i" $((i + 2))
	done
	printf 'int main(void)\n{\n'
	for ((i = 0; i < 80; i++)); do printf '\t%s%d();\n' "$1" "$i"; done
	echo '}'
}

@test "any number of functions can be renamed at once" {
	many get | SAMPLES=3000 release old work.c gcc -Og
	many fetch | SAMPLES=3000 release new work.c gcc -Og
	pairs old new 'all(.rows[]; .status != "changed")'
	pairs old_lines new_lines
	symbol_became old_lines new_lines get70 fetch70
}

# interpreter STRIDE: its 41 cases are written in steps of STRIDE.
interpreter() {
	local i n operations=('+= x >> 3' '^= x * 77' '-= x / 5' '|= x & 9' '*= x + 1')
	echo 'volatile unsigned sink, seen[64], rounds = 400;'
	printf 'int main(void)\n{\nunsigned x = 1;\nfor (unsigned i = 0; i < rounds; i++) {\nswitch (i %% 41) {\n'
	for ((i = 0; i < 41; i++)); do
		n=$((i * $1 % 41))
		printf 'case %d:\n' "$n"
		printf 'sink %s;\n' "${operations[@]:n % 5:1 + n % 3}"
		printf 'seen[%d] = %d;\nx += %d;\nbreak;\n' "$n" $((1000 + n)) $((3 + n))
	done
	printf '}\n}\nreturn 0;\n}\n'
}

@test "the cases of a switch pair when they are put in another order" {
	interpreter 1 | SAMPLES=3000 release old work.c gcc -O1
	interpreter 17 | SAMPLES=3000 release new work.c gcc -O1
	pairs old new
	pairs old_lines new_lines
}

@test "an edit of either of two static functions of one name changes their row" {
	local tag part rounds
	for tag in old first second; do
		mkdir "$tag"
		for part in first second; do
			rounds=50
			[[ $part != "$tag" ]] || rounds=70
			printf 'extern volatile int sink;\nstatic void step(void)\n{\nfor (int i = 0; i < %d; i++)\nsink++;\n}\nvoid %s(void) { step(); }\n' \
				"$rounds" "$part" >"$tag/$part.c"
		done
		echo 'volatile int sink; void first(void), second(void); int main(void) { first(); second(); }' >"$tag/main.c"
		gcc -O0 -g -o "$tag/work" "$tag"/*.c
		tracesim -o "$tag/run.data" -n 500 "$tag/work"
	done
	for part in first second; do
		hsdb history --symbol step --format json old/run.data "$part/run.data" |
			holds ".runs[1] | .status == \"changed\" and (.edits | map(.file) | unique) == [\"$part.c\"]"
		[[ $(printmap old/run.data "$part/run.data" | grep '^function step' | sort | xargs) == \
			'function step step edited yes function step step unedited no' ]]
	done
}
