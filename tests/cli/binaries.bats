#!/usr/bin/env bats
# Finding binaries, their symbols and their sources, through `hsdb ingest`.

load common
load sites

setup_file() {
	common_setup
	build_sites "$PWD/program" gcc -Wl,--build-id=0x0123456789abcdef
	build_sites "$PWD/rebuilt" gcc -O1 -Wl,--build-id
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/{program,rebuilt} .
}

# functions FILE [OPTION...]: the sampled functions' names in order, with warnings in ./warnings.
functions() {
	hsdb report "$@" --functions --format json 2>warnings | jq -r '[.functions[].symbol] | join(" ")'
}

# record_work ELF-OPTION...: three samples in work() and one in main().
record_work() {
	printf '%s\n' "elf ./program $*" 'sample work+4 repeat=3' 'sample main+4' | mkperf run.data
}

one_warning() {
	[[ $(grep -c '^hsdb: warning: ' warnings) == 1 ]] || cat warnings
	[[ $(grep -c '^hsdb: warning: ' warnings) == 1 ]]
	local part
	for part in "$@"; do
		contains "$(<warnings)" "$part"
	done
}

@test "a padded build id finds its binary under any name, and in perf's cache" {
	record_work as=/gone/server id=0123456789abcdef000000000000000000000000
	[[ $(functions run.data) != *work* ]]
	one_warning /gone/server 100 0123456789abcdef --binary
	[[ $(functions run.data --binary program) == 'work main' && ! -s warnings ]]
	mkdir -p .debug/.build-id/01/23456789abcdef
	cp program .debug/.build-id/01/23456789abcdef/elf
	[[ $(functions run.data) == 'work main' ]]
}

@test "a rebuilt binary at the recorded path is not used" {
	record_work
	mv program kept && mv rebuilt program
	[[ $(functions run.data) != *work* ]]
	one_warning "$PWD/program has" 0123456789abcdef
	[[ $(functions run.data --binary kept) == 'work main' ]]
}

@test "without a build id, a deleted file is found by name or under --symfs" {
	record_work as=/gone/program id=none deleted
	[[ $(functions run.data --binary program) == 'work main' && ! -s warnings ]]
	mkdir -p root/gone && cp program root/gone/
	[[ $(functions run.data --symfs root) == 'work main' ]]
	one_warning 'deleted or replaced'
}

@test "options that name the wrong thing are refused" {
	record_work
	refuses 'missing: No such file' hsdb ingest run.data --tag a --binary missing
	refuses 'run.data: not an ELF file' hsdb ingest run.data --tag a --binary run.data
	refuses 'program: not a list of symbols' hsdb ingest run.data --tag a --kallsyms program
}

@test "JIT code is named by perf-PID.map under --symfs" {
	mkperf run.data <<-END
		task 2147483000
		mmap 0x7000000 0x1000 0 //anon
		sample 0x7000010 repeat=2
		sample 0x7000100
	END
	functions run.data >/dev/null
	one_warning /tmp/perf-2147483000.map
	mkdir -p root/tmp
	printf '%s\n' '7000000 100 JS:hot a.js:1' '7000100 20 stub' >root/tmp/perf-2147483000.map
	[[ $(functions run.data --symfs root) == 'JS:hot a.js:1 stub' ]]
	echo 'no numbers here' >>root/tmp/perf-2147483000.map
	[[ $(functions run.data --symfs root) == 'JS:hot a.js:1 stub' ]]
	one_warning '1 of its lines cannot be read'
}

@test "of two processes without a JIT map, the warning names the same whichever is sampled first" {
	for pids in '2147483001 2147483002' '2147483002 2147483001'; do
		for pid in $pids; do
			printf '%s\n' "task $pid" 'mmap 0x7000000 0x1000 0 //anon' 'sample 0x7000010'
		done | mkperf run.data
		functions run.data >/dev/null
		one_warning /tmp/perf-2147483001.map
	done
}

@test "the kernel and a module resolve from the kallsyms of another boot" {
	printf '%s\n' 'ffffffff81000000 T _text' 'ffffffff81000100 T schedule' \
		'ffffffff81000200 T _etext' $'ffffffffc0002000 t fs_read\t[my_fs]' >kallsyms
	for start in 0xffffffff81000000 0xffffffff9a000000; do
		mkperf run.data <<-END
			kernel $start 0x1000000
			module 0xffffffffc0500000 0x4000 /lib/modules/my-fs.ko
			sample $(printf 0x%x $((start + 0x110))) repeat=2
			sample 0xffffffffc0500008
		END
		[[ $(functions run.data --kallsyms kallsyms) == 'schedule fs_read' ]]
	done
	[[ $(functions run.data --kallsyms <(cat kallsyms)) == 'schedule fs_read' ]]
}

@test "--vmlinux gives the lines of a kernel, slid or not" {
	[[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 compiler"
	printf '%s\n' 'void _text(void) {}' 'void schedule(void) {}' >kernel.c
	gcc -g -nostdlib -static -fno-PIE -mcmodel=kernel -Wl,-e,_text,-Ttext=0xffffffff81000000 \
		-o vmlinux kernel.c
	offset=$((16#$(nm vmlinux | awk '$3 == "schedule" { print substr($1, 13) }')))
	for start in 0xffffffff81000000 0xffffffff9a000000; do
		printf 'kernel %s 0x1000\nsample 0x%x\n' $start $((start + offset)) | mkperf run.data
		[[ $(functions run.data --vmlinux vmlinux) == schedule ]]
		contains "$(hsdb show --symbol schedule run.data --vmlinux vmlinux)" 'void schedule(void) {}'
	done
}

@test "links by bfd, gold, lld and mold give the same chains" {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	type ld.gold ld.lld mold || skip "a linker is not installed"
	for linker in bfd gold lld mold; do
		gcc -fuse-ld=$linker -o $linker "$BATS_FILE_TMPDIR"/program.objects/*.o
		tracesim -f work -n 2000 -o $linker.data ./$linker 30
		hsdb report $linker.data --format json |
			jq -c '[.chains[] | select(.hits > 1) | .id] | sort' >$linker.ids
		cmp bfd.ids $linker.ids
	done
	holds 'length >= 3' <bfd.ids
}

@test "a build in another folder, with a comment on top, has the same C++ chains" {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	type g++ clang++ || skip "a compiler is not installed"
	mkdir one another
	cp "$SITES_PROGRAMS/shapes.cc" one/
	{ echo '// new' && cat one/shapes.cc; } >another/shapes.cc
	for compiler in g++ clang++; do
		for dir in one another; do
			$compiler -O2 -g -w -o $dir/shapes "$PWD/$dir/shapes.cc"
			tracesim -n 2000 -o $dir.data $dir/shapes
			hsdb report $dir.data --format json | jq -c '[.chains[].id] | sort' >$dir.ids
		done
		holds 'length >= 2' <one.ids
		cmp one.ids another.ids
	done
}

@test "a module's own file gives its names" {
	echo 'void fs_open(void) {} void fs_read(void) {}' | gcc -x c -c -o my-fs.ko -
	offset=$((16#$(nm my-fs.ko | awk '$3 == "fs_read" { print $1 }')))
	printf 'module 0xffffffffc0500000 0x4000 /lib/modules/my-fs.ko\nsample 0x%x\n' \
		$((0xffffffffc0500000 + offset)) | mkperf run.data
	[[ $(functions run.data --binary my-fs.ko) == fs_read ]]
}
