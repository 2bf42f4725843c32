#!/usr/bin/env bats
# From a program to its source lines, through a distribution's own compiler, elfutils and debug
# packages. ./run runs it in a root of another release.

load ../cli/common

setup() {
	common_setup
	# The divisions make line 6 slow enough that a timer samples it on any processor.
	cat >hot.c <<-'END'
		#include <stdlib.h>
		int main(int count, char **words)
		{
			long sum = 0;
			for (long i = atol(words[count - 1]); i > 0; i--)
				sum += rand() / count % i / count;
			return sum < 0;
		}
	END
}

has_the_loop() { # TAG
	hsdb report "$1" --lines --format json | holds 'any(.lines[]; .file == "hot.c" and .line == 6)'
}

@test "compressed DWARF gives lines and source, in the program and in a separate file" {
	cc -O1 -g -gz=zlib -o hot hot.c
	readelf -SW hot | grep -E '\.debug_line .* C '
	hsdb record --software --tag inside -- ./hot 20000000
	has_the_loop inside

	objcopy --only-keep-debug --compress-debug-sections=zlib hot hot.debug
	objcopy --strip-debug --add-gnu-debuglink=hot.debug hot
	hsdb ingest perf.data --tag separate
	has_the_loop separate

	rm hot hot.c hot.debug perf.data
	run -0 hsdb show --symbol main separate
	contains "$output" "sum += rand() / count % i / count;"
}

@test "the C library's debug package gives lines" {
	cc -O1 -o hot hot.c
	hsdb record --software --tag run -- ./hot 20000000
	hsdb report run --lines -d libc.so.6 --format json | holds 'any(.lines[]; .file == "random_r.c" and .line > 0)'
}
