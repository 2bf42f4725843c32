#!/usr/bin/env bats
# Symbols and inline stacks, against LLVM and binutils. tools/bench/agreement has the whole matrix.

load common
load sites

setup() {
	export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
	common_setup
}

needs() {
	local program
	for program in "$@"; do
		llvm_tool "$program" >/dev/null || skip "$program is not installed"
	done
}

# all_agree COUNTS: many addresses have inline frames, and none differs.
all_agree() {
	local inlined different
	read -r _ _ inlined _ different <<<"$1"
	((inlined > 20 && different == 0))
}

# agrees FILE [REFERENCE]
agrees() {
	code_addresses "${2:-$1}" 1 >addresses
	all_agree "$(compare_sites "$1" addresses "${2:-$1}" 2>differences)"
	cat differences
	[[ ! -s differences ]]
}

# address_of SYMBOL FILE
address_of() {
	nm "$2" | awk -v name="$1" '$3 == name { sub(/^0+/, "", $1); print $1 }'
}

# only_symbols FILE REFERENCE WARNING: `work` has its name, no lines, and one warning.
only_symbols() {
	local address
	address=$(address_of work "$2")
	[[ $(symbolize sites "$1" <<<"$address" 2>warnings) == "$address"$'\t'work ]]
	[[ $(wc -l <warnings) == 1 ]]
	contains "$(<warnings)" "$3"
}

@test "gcc's sites are llvm-symbolizer's" {
	needs llvm-symbolizer llvm-objcopy ld.gold
	build_sites a gcc -gdwarf-5
	agrees a
	build_sites b gcc -gdwarf-4 -fuse-ld=gold -fno-PIE -no-pie -flto
	agrees b
}

@test "clang's sites are llvm-symbolizer's" {
	needs llvm-symbolizer llvm-objcopy clang ld.lld mold
	build_sites a clang -gdwarf-5 -fuse-ld=lld -flto
	agrees a
	build_sites b clang -gdwarf-4 -fuse-ld=mold
	agrees b
	build_sites c clang++ -gline-tables-only
	agrees c
}

@test "C++ sites are llvm-symbolizer's, and local functions have their scopes and lines" {
	needs llvm-symbolizer llvm-objcopy g++
	build_sites a g++
	agrees a
	symbolize names a <addresses | awk -F '\t' 'NF > 2 { print $3, $6 }' | sort -u >functions
	line_of() { grep -n -F "$1" "$SITES_PROGRAMS/shapes.cc" | cut -d: -f1; }
	grep -Fx "geometry::Shape::Shape $(line_of 'Shape::Shape(int')" functions
	grep -Fx "(anonymous namespace)::Ring::area $(line_of 'area() const override')" functions
	grep -Fx "main::{unnamed type}::operator() $(line_of 'auto apart')" functions
}

@test "g++'s lambdas are numbered within their function, but for the first" {
	cat >a.cc <<-'END'
		#define KEPT __attribute__((noipa))
		int main(int count, char **) {
			struct { int x; } unnamed = {count};
			auto first = [](int x) KEPT { return x + 1; };
			{ auto second = [](int x) KEPT {
				return [](int y) KEPT { return y * 5; }(x) + 2; };
			unnamed.x += second(count); }
			return first(unnamed.x);
		}
	END
	for level in -O0 -O2; do
		g++ $level -g -o a a.cc
		[[ $(code_addresses a 1 | symbolize sites a | cut -f 3,6 | grep operator | sort -uk2 | xargs) == \
			'operator() 4 operator()#2 5 operator()#3 6' ]]
	done
}

@test "Rust's names do not depend on the crate's hash" {
	rustc --version || skip "rustc is not installed"
	for hash in one another; do
		rustc -g -O -C prefer-dynamic -C symbol-mangling-version=v0 -C metadata=$hash \
			-o $hash "$SITES_PROGRAMS/words.rs"
		code_addresses $hash 1 | symbolize sites $hash | cut -f 3- | sort -u >$hash.sites
	done
	[[ $(nm one | grep total) != "$(nm another | grep total)" ]]
	grep -q '_RINvC5words5total' one.sites
	cmp one.sites another.sites
}

@test "functions removed by --gc-sections lend no lines to live code" {
	needs llvm-symbolizer llvm-objcopy ld.gold
	all_agree "$(compare_collected a gcc -fuse-ld=gold -gdwarf-4)"
	[[ -z $(address_of unused a) && $((16#$(address_of work a))) -lt 4096 ]]
}

@test "of functions folded by the linker, the survivor keeps its own lines" {
	needs clang ld.lld
	printf '%s\n' 'volatile int v;' 'int one(void) { return v * 3; }' \
		'int two(void) { return v * 3; }' 'int main(void) { return 0; }' >a.c
	clang -O1 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all -o a a.c
	[[ $(address_of one a) == "$(address_of two a)" ]]
	[[ $(address_of one a | symbolize sites a | cut -f 3,5) =~ ^(one.2|two.3)$ ]]
}

# same_sites FILE REFERENCE: builds of the same code have the same frames, and no warning.
same_sites() {
	code_addresses "$2" 1 >addresses
	symbolize sites "$2" <addresses >expected
	[[ $(awk -F '\t' 'NF > 6' expected | wc -l) -gt 20 ]]
	symbolize sites "$1" <addresses 2>&1 | cmp - expected
}

@test "split DWARF gives the sites of a whole build, loose or in a package" {
	needs clang llvm-dwp dwp
	while read -r packer compiler flags; do
		echo "$packer $compiler $flags"
		rm -rf a.* whole.*
		read -ra flags <<<"$flags"
		build_sites whole "$compiler" "${flags[@]}" -gno-split-dwarf
		build_sites a "$compiler" -gsplit-dwarf "${flags[@]}"
		same_sites a whole
		[[ $packer != - ]] || continue
		(cd a.objects && $(llvm_tool "$packer") -e ../a -o ../a.dwp)
		rm -r a.objects
		same_sites a whole
	done <<-END
		dwp gcc -gdwarf-4
		llvm-dwp gcc -gdwarf-5 -fno-reorder-functions -fno-reorder-blocks-and-partition
		- gcc -gdwarf-4 -gz -fno-reorder-functions -fno-reorder-blocks-and-partition
		- g++ -gdwarf-5 -gdwarf64 -fdebug-types-section
		llvm-dwp clang -gdwarf-5
		llvm-dwp clang -gdwarf-4 -fsplit-dwarf-inlining
		llvm-dwp clang++ -gdwarf-5 -gsplit-dwarf=single -fdebug-types-section -ffunction-sections
	END
}

@test ".dwo files may move, and without them there are lines and a warning" {
	build_sites whole gcc
	build_sites a gcc -gsplit-dwarf
	mv a.objects moved
	SYMBOLIZE_DEBUG_DIR=moved same_sites a whole
	address_of work a >address
	[[ $(symbolize sites a <address 2>warnings | cut -f 1-5) == "$(symbolize sites whole <address | cut -f 1-5)" ]]
	contains "$(<warnings)" '.dwo files are missing'
}

@test "dwz's common file is read, and without it there are symbols and a warning" {
	needs llvm-symbolizer llvm-objcopy dwz
	build_sites whole gcc
	for format in --no-odr --dwarf-5; do
		cp whole a && cp whole twin
		dwz "$format" -m common a twin
		agrees a whole
		mv common elsewhere
		only_symbols a a dwz
	done
}

@test "compressed sections are read" {
	build_sites whole gcc
	code_addresses whole 3 >addresses
	symbolize sites whole <addresses >expected
	grep -q rotate expected
	for format in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$format whole a || skip "objcopy lacks $format"
		symbolize sites a <addresses | cmp - expected
	done
}

@test "a debug file is found by build id or by debuglink, and a stale one is refused" {
	build_sites whole gcc -Wl,--build-id=0x0123456789abcdef
	address_of work whole >address
	symbolize sites whole <address >expected
	grep -q work.c expected
	strip -o a whole
	for place in given/.build-id/01/23456789abcdef.debug given/a.debug \
		.debug/.build-id/01/23456789abcdef/debug \
		.cache/debuginfod_client/0123456789abcdef/debuginfo; do
		mkdir -p given "$(dirname $place)"
		objcopy --only-keep-debug whole $place
		SYMBOLIZE_DEBUG_DIR=given symbolize sites a <address | cmp - expected
		rm $place
	done

	objcopy --only-keep-debug -R .note.gnu.build-id whole linked
	objcopy -g -R .note.gnu.build-id --add-gnu-debuglink=linked whole b
	mv linked .debug/
	symbolize sites b <address | cmp - expected
	echo >>.debug/linked
	only_symbols b whole 'linked: not the debug file of this build'
}

@test "line 0 takes the line before it, and assembly takes its symbol's name" {
	needs clang
	cat >a.s <<-'END'
		.file 1 "a.c"
		.globl f
		.type f, @function
		f:
		.loc 1 7
		nop
		.loc 1 0
		nop
		.loc 1 9
		nop
		.size f, . - f
	END
	# The assembler writes no unit for code that brings its own lines, so one is added.
	cat >>a.s <<-'END'
		.Lend:
		.section .debug_abbrev
		.byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0, 0
		.section .debug_info
		.long 24
		.short 4
		.long 0
		.byte 8, 1
		.long 0
		.quad .Lend - (.Lend - f)
		.long .Lend - f
	END
	clang -gdwarf-4 -nostdlib -static -Wl,-e,f -o a a.s
	[[ $(code_addresses a 1 | symbolize sites a | cut -f 3,5,6 | uniq | xargs) == 'f 7 0 f 9 0' ]]
}

@test "a unit that has only a line table, which defines its own files, has lines" {
	cat >a.s <<-'END'
		.globl f
		.type f, @function
		f: .fill 8, 1, 0
		.size f, . - f
		.section .debug_abbrev
		.byte 1, 0x11, 0, 0x10, 0x06, 0, 0, 0
		.section .debug_info
		.long 12
		.short 2
		.long 0
		.byte 8, 1
		.long 0
		.section .debug_line
		.long 2f - 0f
		0: .short 2
		.long 19
		.byte 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0
		.byte 0, 9, 2
		.quad f
		.byte 0, 9, 3, 'a', '.', 'j', 's', 0, 0, 0, 0
		.byte 3, 10, 1, 2, 4, 3, 1, 1, 2, 4, 0, 1, 1
		2:
	END
	gcc -nostdlib -static -Wl,-e,f -o a a.s
	[[ $(code_addresses a 4 | symbolize sites a | cut -f 3-5 | xargs) == 'f a.js 11 f a.js 12' ]]
}

@test "a stripped Go program has the names and sites that its DWARF had" {
	needs go llvm-symbolizer llvm-objcopy
	export GOCACHE=$BATS_FILE_TMPDIR/go
	for mode in '-buildmode=exe' '-buildmode=pie -linkmode=external'; do
		go build "${mode% *}" -ldflags="$mode" -o whole "$SITES_PROGRAMS/words.go"
		strip -o a whole
		go tool nm -size whole | awk '$3 ~ /[tT]/ && $4 ~ /^(main|os)\.[^[]*$/ { print $1, $2 }' |
			while read -r start size; do
				seq $((16#$start)) $((16#$start + size - 1))
			done | xargs printf '%x\n' >addresses
		all_agree "$(compare_sites a addresses whole)"
		[[ $(address_of main.main.func1 whole | symbolize sites a | cut -f 2) == main.main.func1 ]]
	done
	[[ $(symbolize damage a 30) == '30 rounds' ]]
}

@test "MiniDebugInfo names a stripped program's functions" {
	needs xz
	build_sites whole gcc
	objcopy --only-keep-debug -R '.debug*' whole symbols && xz symbols
	objcopy -S --add-section .gnu_debugdata=symbols.xz whole a
	[[ $(address_of work whole | symbolize sites a 2>&1 | cut -f 2) == work ]]
	truncate -s -100 symbols.xz
	objcopy -S --add-section .gnu_debugdata=symbols.xz whole a
	contains "$(address_of work whole | symbolize sites a 2>&1)" '.gnu_debugdata cannot be read'
}

@test "stripped code is cut at .eh_frame's functions, and f.cold belongs to f" {
	build_sites whole gcc
	strip -o a whole
	symbolize pieces a >listed
	read -r address size _ < <(nm -S whole | grep ' work$')
	grep -x "$(printf '%x\t%d\t%x\tentry\t-' $((16#$address)) $((16#$size)) $((16#$address)))" listed
	[[ $(symbolize pieces whole | awk '$5 == "work.cold" { print $3, $4 }') == \
		"$(address_of work whole) part" ]]
}

@test "the pieces of -fbasic-block-sections belong to their function" {
	needs clang
	build_sites a clang -fbasic-block-sections=all
	[[ $(symbolize pieces a | awk '$5 ~ /^work\.__part/ { print $3, $4 }' | sort -u) == \
		"$(address_of work a) part" ]]
}

# stubs_are_named COMPILER FLAG...
stubs_are_named() {
	local name target
	"$@" -O1 -fPIC -shared -nostdlib -o a.so "$SITES_PROGRAMS/stubs.c"
	"$(llvm_tool llvm-objdump)" -d --no-show-raw-insn a.so | awk '
		/^[0-9a-f]+ </ { name = $2 ~ /^<call_/ ? substr($2, 7, length($2) - 8) : "" }
		name != "" && $2 ~ /^(call[lq]?|bl)$/ { target[name] = substr($3, 3) }
		END { for (name in target) print name, target[name] }' >calls
	[[ $(wc -l <calls) == 4 ]]
	while read -r name target; do
		[[ $(symbolize sites a.so <<<"$target") == "$target"$'\t'"$name@plt" ]] || {
			echo "$*: no $name@plt at $target"
			return 1
		}
	done <calls
}

@test "PLT stubs of x86-64 and i386 are named, whatever the linker" {
	[[ $(uname -m) == x86_64 ]] || skip "needs an x86 compiler"
	needs llvm-objdump ld.gold ld.lld mold
	for width in -m64 -m32; do
		for linker in bfd gold lld mold; do
			stubs_are_named gcc $width -fuse-ld=$linker
		done
		stubs_are_named gcc $width -fuse-ld=lld -Wl,-z,retpolineplt
		stubs_are_named gcc $width -fuse-ld=lld -Wl,-z,retpolineplt,-z,now
		stubs_are_named gcc $width -fuse-ld=bfd -fcf-protection
		stubs_are_named gcc $width -fuse-ld=lld -fcf-protection
	done
}

@test "PLT stubs of arm64 are named" {
	needs llvm-objdump clang ld.lld mold
	stubs_are_named clang --target=aarch64-linux-gnu -fuse-ld=lld
	stubs_are_named clang --target=aarch64-linux-gnu -fuse-ld=lld -mbranch-protection=standard \
		-Wl,-z,pac-plt 2>/dev/null
	stubs_are_named clang --target=aarch64-linux-gnu -fuse-ld=mold
}

# kept FILE [DIR...]: the base names of the program's sources that are kept.
kept() {
	symbolize sources "$@" 2>warnings | cut -f 1 | grep -v ^/usr/ | xargs -r -n 1 basename | xargs
}

@test "without an MD5, a source must be older than the binary and have its functions in place" {
	cp -r "$SITES_PROGRAMS" src
	gcc -O2 -g -o a src/{main,work}.c
	[[ $(kept a) == 'main.c mix.h work.c' && ! -s warnings ]]
	touch -d tomorrow src/main.c
	sed -i '1i /* one more line */' src/work.c && touch -d yesterday src/work.c
	[[ $(kept a) == mix.h ]]
	contains "$(<warnings)" 'src/main.c (and 1 more): changed since a was built'
	[[ $(kept a src) == 'main.c mix.h' ]]
	rm -r src
	[[ -z $(kept a) && ! -s warnings ]]
}

@test "a build that was made again dates the source, though perf's cache has an older copy" {
	cp -r "$SITES_PROGRAMS" src
	gcc -O2 -g -Wl,--build-id=0xabcd1234 -o a src/{main,work}.c
	mkdir -p .debug/.build-id/ab/cd1234
	cp a .debug/.build-id/ab/cd1234/elf && touch -d yesterday .debug/.build-id/ab/cd1234/elf
	printf '%s\n' 'elf ./a' 'sample main' | mkperf run.data
	run -0 hsdb ingest run.data --tag run
	[[ $output != *warning* ]]
	rm a
	run -0 hsdb ingest run.data --tag cached
	contains "$output" 'changed since'
}

@test "an MD5 decides alone" {
	needs clang
	cp -r "$SITES_PROGRAMS" src
	clang -O2 -gdwarf-5 -o a src/{main,work}.c
	touch -d tomorrow src/main.c
	sed -i 's/12345/12346/' src/work.c && touch -d yesterday src/work.c
	[[ $(kept a src) == 'main.c mix.h' ]]
	contains "$(<warnings)" 'work.c: changed since'
}

@test "--source takes no namesake" {
	mkdir -p old/lib
	echo 'static int step(int x) { return x + 1; } int main(int c, char **v) { return step(c); }' \
		>old/util.c
	echo 'static int step(int x) { return x + 2; } int (*hook)(int) = step;' >old/lib/util.c
	gcc -g -o a old/util.c old/lib/util.c
	mv old new
	[[ $(symbolize sources a new | cut -f 1 | xargs) == "$PWD/old/lib/util.c $PWD/old/util.c" ]]
	rm new/lib/util.c
	[[ $(symbolize sources a new 2>warnings | cut -f 1) == "$PWD/old/util.c" ]]
	contains "$(<warnings)" 'old/lib/util.c: not found'
}

@test "own files without samples or code are kept, unless they changed" {
	mkdir -p src/lib src/include
	printf '%s\n' '#include <stdio.h>' '#include "limit.h"' '#include <rounds.h>' \
		'int main(void) { return LIMIT + ROUNDS; }' >src/lib/main.c
	echo '#include "../include/deep.h"' >src/lib/limit.h
	echo '#define LIMIT 1' >src/include/deep.h
	echo '#define ROUNDS 2' >src/include/rounds.h
	echo '#define UNUSED 3' >src/include/unused.h
	printf '%s\n' 'int idle(void)' '{ return 4; }' >src/idle.c
	gcc -g -Isrc/include -o a src/lib/main.c src/idle.c
	SYMBOLIZE_ONLY=$(address_of main a) && export SYMBOLIZE_ONLY
	[[ $(kept a) == 'idle.c deep.h rounds.h limit.h main.c' && ! -s warnings ]]
	touch -d tomorrow src/include/deep.h
	[[ $(kept a) == 'idle.c rounds.h limit.h main.c' ]]
	contains "$(<warnings)" 'deep.h: changed since'
	mv src moved && sed -i '1i int more;' moved/idle.c
	[[ $(kept a moved) == 'deep.h rounds.h limit.h main.c' ]]
	contains "$(<warnings)" 'idle.c: changed since'
}

@test "files past a limit are left out, with a warning that gives it" {
	printf '%s\n' '#include "big.h"' 'int main(void) { return 0; }' >a.c
	echo >big.h
	gcc -g -o a a.c
	truncate -s 65M big.h && touch -d yesterday big.h
	[[ $(kept a) == a.c ]]
	contains "$(<warnings)" 'big.h: larger than 64 MiB'
	truncate -s 17M big.h && touch -d yesterday big.h
	[[ $(kept a) == a.c ]]
	contains "$(<warnings)" 'exceed 16 MiB, so 1 of them'
}

@test "Rust's and Go's files of constants are kept, and no unsampled file of their toolchains" {
	needs rustc go
	mkdir crate package
	printf '%s\n' 'mod limits;' 'fn main() { std::process::exit(limits::CODE) }' >crate/main.rs
	echo 'pub const CODE: i32 = 3;' >crate/limits.rs
	rustc -g -C prefer-dynamic -o a crate/main.rs
	[[ $(symbolize sources a | cut -f 1 | grep -v /rust | xargs) == "$PWD/crate/limits.rs $PWD/crate/main.rs" ]]
	printf '%s\n' 'package main' 'func main() { println(code) }' >package/main.go
	printf '%s\n' 'package main' 'const code = 3' >package/limits.go
	GOCACHE=$BATS_FILE_TMPDIR/go go build -o b package/*.go
	[[ $(SYMBOLIZE_ONLY=$(address_of main.main b) symbolize sources b | cut -f 1 | xargs) == \
		"$PWD/package/limits.go $PWD/package/main.go" ]]
}

@test "Fortran's source is kept, and refused once it is shifted" {
	needs gfortran
	printf '%s\n' 'MODULE Grid' 'CONTAINS' 'SUBROUTINE Step' 'PRINT *, 1' 'END SUBROUTINE' 'END MODULE' \
		'SUBROUTINE Relax(n)' 'n = n + 1' 'END SUBROUTINE' 'PROGRAM Heat' 'USE Grid' 'CALL Step' \
		'CALL Relax(n)' 'CALL Inner' 'CONTAINS' 'SUBROUTINE Inner' 'n = 2' 'END SUBROUTINE' 'END PROGRAM' >a.f90
	gfortran -g -o a a.f90
	[[ $(kept a) == a.f90 && ! -s warnings ]]
	sed -i '1i ! one more line' a.f90
	[[ -z $(kept a .) ]]
}

@test "a byte order mark is no part of line 1" {
	printf '\xef\xbb\xbf%s\r\n' 'int main(void) { return 0; }' >a.c
	gcc -g -o a a.c
	printf '%s\n' 'elf ./a' 'sample main' | mkperf run.data
	hsdb report run.data --lines --format json | holds '.lines[0].source == "int main(void) { return 0; }"'
}

@test "damaged DWARF leaves the symbols, with a warning" {
	build_sites whole gcc
	for section in info abbrev line; do
		printf 'damage%.0s' {1..40} >junk
		objcopy --update-section .debug_$section=junk whole a
		only_symbols a whole DWARF
	done
}

@test "seeded damage anywhere in a file does no harm" {
	build_sites a gcc
	[[ $(symbolize damage a 300) == '300 rounds' ]]
}

@test "inlining deeper than the limit leaves the symbol, with a warning" {
	for depth in 255 256; do
		awk -v depth=$depth 'BEGIN {
			print "volatile int v; static inline void f0(void) { v++; }"
			for (i = 1; i < depth; i++)
				print "static inline __attribute__((always_inline))",
					"void f" i "(void) { f" i - 1 "(); }"
			print "void work(void) { f" depth - 1 "(); }"
		}' | gcc -x c -O1 -g -shared -fPIC -o $depth -
	done
	[[ $(address_of work 255 | symbolize sites 255 | awk -F '\t' '{ print (NF - 2) / 4 }') == 256 ]]
	only_symbols 256 256 'more than 256 inline frames'
}
