#!/usr/bin/env bats
# Code that did not simply run from the file at its recorded path.

load common

setup_file() {
	common_setup
	for name in first second; do
		echo "int $name(int x) { return x * 3; }" >$name.c
		gcc -O1 -g -shared -fPIC -Wl,-z,separate-code,-z,max-page-size=4096 -o $name.so $name.c
	done
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/*.so .
}

# functions FILE [OPTION...]: "SYMBOL@MODULE" for each sampled function, with warnings in ./warnings.
functions() {
	hsdb report "$@" --functions --format json 2>warnings |
		jq -r '[.functions[] | "\(.symbol // "" | sub("^(0x.*|\\[unknown\\]|)$"; "?"))@\(.dso)"] | join(" ")'
}

# in_page NAME START: where the function of NAME.so is, if its page of code is mapped at START.
in_page() {
	echo $(($2 + 16#$(nm "$1.so" | awk -v name="$1" '$3 == name { print $1 }') % 4096))
}

@test "an unpacked perf archive is found by --symfs and by --debug-dir" {
	printf '%s\n' 'elf ./first.so as=/gone/first.so' 'sample first' | mkperf run.data
	id=$(readelf -n first.so | awk '/Build ID/ { print $3 }')
	mkdir -p "unpacked/gone/first.so/$id" "unpacked/.build-id/${id:0:2}"
	mv first.so "unpacked/gone/first.so/$id/elf"
	ln -s "../../gone/first.so/$id" "unpacked/.build-id/${id:0:2}/${id:2}"
	[[ $(functions run.data --symfs unpacked) == first@first.so && ! -s warnings ]]
	[[ $(functions run.data --debug-dir unpacked) == first@first.so ]]
}

@test "a program in a memfd is the --binary of its name, or the only one that fits" {
	for name in first.so payload; do
		printf '%s\n' "mmap 0x7000000 0x1000 0x1000 /memfd:$name deleted" \
			"sample $(in_page first 0x7000000)" | mkperf $name.data
		[[ $(functions $name.data --binary first.so) == first@first.so && ! -s warnings ]]
	done
	[[ $(functions first.so.data --binary second.so --binary first.so) == first@first.so ]]
	[[ $(functions payload.data --binary second.so --binary first.so) == '?@[JIT]' ]]
	printf '%s\n' 'mmap 0x7000000 0x200000 0 /memfd:jit deleted' 'sample 0x7001100' | mkperf jit.data
	[[ $(functions jit.data --binary first.so) == '?@[JIT]' ]]
}

# add_member NAME: appends NAME.so to app.apk, after a local header that pads it to the next page.
add_member() {
	local name=lib/$1.so start padding
	start=$(stat -c %s app.apk)
	padding=$((4096 - (start + 30 + ${#name}) % 4096))
	printf 'PK\3\4%022d%b%s' 0 "$(printf '\\x%02x' ${#name} 0 $((padding % 256)) $((padding / 256)))" \
		"$name" >>app.apk
	truncate -s +$padding app.apk
	stat -c %s app.apk
	cat "$1.so" >>app.apk
}

@test "libraries inside a zip file are modules of their own" {
	touch app.apk
	mkperf run.data <<-END
		mmap 0x7000000 0x1000 $(($(add_member first) + 0x1000)) $PWD/app.apk
		mmap 0x8000000 0x1000 $(($(add_member second) + 0x1000)) $PWD/app.apk
		sample $(in_page first 0x7000000) repeat=2
		sample $(in_page second 0x8000000)
	END
	[[ $(functions run.data) == 'first@first.so second@second.so' && ! -s warnings ]]
	hsdb report run.data --lines --format json | holds '[.lines[].file] == ["first.c", "second.c"]'
	mv app.apk bundle
	printf '%s\n' "mmap 0x7000000 0x1000 0x2000 $PWD/bundle" "sample $(in_page first 0x7000000)" | mkperf run.data
	[[ $(functions run.data) == first@first.so ]]
	mv bundle app.apk
	printf '%s\n' "elf ./second.so as=$PWD/app.apk!/lib/second.so" 'sample second' | mkperf android.data
	[[ $(functions android.data) == second@second.so ]]
}

@test "a library that was replaced under its path does not get its successor's names" {
	cp second.so plugin.so
	for rounds in '' 'round'; do
		mkperf run.data <<-END
			elf ./first.so as=$PWD/plugin.so id=none inode-of=first.so
			sample first repeat=20000
			$rounds
			elf ./plugin.so inode-of=plugin.so
			sample second repeat=10000
		END
		[[ $(functions run.data) == '?@plugin.so second@plugin.so' ]]
		contains "$(<warnings)" '66.7% of the profile is unresolved'
		contains "$(<warnings)" --buildid-mmap
		[[ $(functions run.data --binary first.so) == 'first@plugin.so second@plugin.so' ]]
	done
}

# two_jits ADDRESS: a recording of two processes, the second of which has its code there.
two_jits() {
	mkperf run.data <<-END
		task 2147483001
		mmap 0x7000000 0x1000 0 //anon
		sample 0x7000010 repeat=2
		task 2147483002
		mmap $1 0x1000 0 //anon
		sample $(($1 + 16))
	END
}

@test "a container's JIT map names the one process that has code at its addresses" {
	mkdir one another
	echo '7000000 100 hot' >one/perf-1.map
	echo '8000000 100 warm' >another/perf-1.map
	two_jits 0x8000000
	[[ $(functions run.data --binary one/perf-1.map) == 'hot@[JIT] ?@[JIT]' ]]
	[[ $(functions run.data --binary another/perf-1.map --binary one/perf-1.map) == 'hot@[JIT] warm@[JIT]' ]]
	[[ ! -s warnings ]]
	two_jits 0x7000000
	[[ $(functions run.data --binary one/perf-1.map) != *hot* ]]
	contains "$(<warnings)" 'rename it for the pid'
}

@test "a list of symbols past the limit is refused unread" {
	two_jits 0x8000000
	truncate -s 2G perf-2147483001.map
	functions run.data --binary perf-2147483001.map
	contains "$(<warnings)" 'limit of 1 GiB'
	refuses 'limit of 1 GiB' hsdb ingest run.data --tag a --kallsyms perf-2147483001.map
}

# ingest_around COMMAND...: runs the command once an ingest has opened first.so, and before it ends.
ingest_around() {
	local tries size
	printf '%s\n' 'elf ./first.so' 'sample first repeat=200000' | mkperf --pipe run.data
	size=$(stat -c %s run.data)
	rm -f pipe && mkfifo pipe
	hsdb ingest - --tag a <pipe &
	{
		head -c $((size - 100)) run.data
		for ((tries = 0; tries < 300; tries++)); do
			grep -q first.so /proc/$!/maps && break
			sleep 0.1
		done
		"$@"
		tail -c 100 run.data
	} >pipe
	wait $!
}

@test "a binary that is cut short or overwritten during an ingest is named, and nothing is kept" {
	run -2 ingest_around truncate -s 0 first.so
	contains "$output" "$PWD/first.so: changed while hsdb read it"
	cp "$BATS_FILE_TMPDIR/first.so" .
	run -2 ingest_around dd if=second.so of=first.so conv=notrunc status=none
	contains "$output" "$PWD/first.so: changed while hsdb read it"
}
