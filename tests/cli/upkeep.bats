#!/usr/bin/env bats
# list, rm, rename, merge, verify and compact.

load common
load database

setup() {
	common_setup
}

@test "list gives each run's totals and meta, in JSON, CSV and text" {
	recording 5
	ingest 3 v1 5.data --meta cc=gcc --meta date=2024-05-01 --meta cc=clang
	ingest 7 v2
	hsdb list --format json | holds '[.runs[] | {tag, recordings, samples, branches, meta}] == [
		{tag: "v1", recordings: 2, samples: 80, branches: 320,
		 meta: {cc: "clang", date: "2024-05-01"}},
		{tag: "v2", recordings: 1, samples: 70, branches: 280, meta: {}}]'
	contains "$(hsdb list --format csv)" "tag,recordings,samples,branches,date,events,meta
v1,2,80,320,2024-05-01T00:00:00Z,cycles,cc=clang date=2024-05-01"
	contains "$(hsdb list | tr -s ' ')" "v1 2 80 320 2024-05-01 00:00 cycles cc=clang"
}

@test "list orders by ingest, version or date" {
	ingest 1 v1.10 --meta date=2023-01-01
	ingest 2 v1.9 --meta date=2024-01-01
	ingest 3 v1.10-rc1 --meta date=2022-01-01
	same "$(runs)" "v1.10:1:10 v1.9:1:20 v1.10-rc1:1:30"
	same "$(runs --order version)" "v1.9:1:20 v1.10-rc1:1:30 v1.10:1:10"
	same "$(runs --order date)" "v1.10-rc1:1:30 v1.10:1:10 v1.9:1:20"
	refuses "--order" hsdb list --order size
}

@test "without a database each verb says how to make one, and makes none" {
	refuses "hsdb ingest" hsdb list
	refuses "hsdb ingest" hsdb rm a
	refuses "hsdb ingest" hsdb rename a b
	refuses "hsdb ingest" hsdb verify
	refuses "hsdb ingest" hsdb compact
	refuses "other: no database" hsdb merge other
	[[ ! -e .hsdb ]]
}

@test "a file, or a directory with another data.mdb, is refused" {
	recording 1
	refuses "1.data: not a directory" hsdb list --db 1.data
	refuses "1.data: not a directory" hsdb ingest 1.data --tag a --db 1.data
	refuses "parent directory" hsdb ingest 1.data --tag a --db no/such
	mkdir junk
	seq 10000 >junk/data.mdb
	refuses "does not start as an LMDB file" hsdb ingest 1.data --tag a --db junk
	seq 10000 | cmp - junk/data.mdb
	same "$(ls junk)" data.mdb
}

@test "an LMDB library of another format is refused by its version, and writes nothing" {
	ingest 1 a
	cp .hsdb/data.mdb before
	echo 'char *mdb_version(int *a, int *b, int *c) { *a = 1; *b = *c = 0; return ""; }' |
		cc -shared -fPIC -x c - -o version.so
	local newer=(env LD_PRELOAD="$PWD/version.so" ASAN_OPTIONS=verify_asan_link_order=0 hsdb)
	refuses 'LMDB library is version 1.0.0' "${newer[@]}" list
	refuses 'LMDB library is version 1.0.0' "${newer[@]}" verify
	refuses 'LMDB library is version 1.0.0' "${newer[@]}" ingest 1.data --tag b --db new
	[[ ! -e new ]]
	cmp before .hsdb/data.mdb
}

@test "a file of another LMDB is refused as that, and never called damaged" {
	[[ $(getconf LONG_BIT) == 64 ]] || skip "LMDB's files depend on the word size"
	ingest 1 a
	mkdir newer narrow versioned
	# The page header has 24 bytes in LMDB 1.0, 16 here, and 12 on a 32-bit machine.
	{ head -c 8 /dev/zero && cat .hsdb/data.mdb; } >newer/data.mdb
	tail -c +5 .hsdb/data.mdb >narrow/data.mdb
	cp .hsdb/data.mdb versioned
	for page in 0 "$(getconf PAGE_SIZE)"; do
		printf '\2' | dd of=versioned/data.mdb bs=1 seek=$((page + 20)) conv=notrunc status=none
	done
	for verb in list verify compact 'ingest 1.data --tag b'; do
		read -ra words <<<"$verb"
		refuses 'written by LMDB 1.0 or later' hsdb "${words[@]}" --db newer
	done
	refuses 'written by LMDB 1.0 or later' hsdb merge newer
	refuses 'another word size' hsdb list --db narrow
	refuses 'an LMDB other than 0.9' hsdb list --db versioned
}

@test "append adds repeats and meta but no recording twice, and replace keeps the place" {
	ingest 1 a --meta x=1 --meta y=1
	ingest 2 b
	ingest 3 a --append --meta y=2
	cp 3.data copy.data
	refuses "twice" hsdb ingest copy.data --tag a --append
	same "$(runs)" "a:2:40 b:1:20"
	hsdb list --format json | holds '.runs[0].meta == {x: "1", y: "2"}'
	ingest 4 a --replace
	same "$(runs)" "a:1:40 b:1:20"
	hsdb list --format json | holds '.runs[0].meta == {}'
}

@test "rm removes all the runs named or none" {
	ingest 1 first
	ingest 2 second
	ingest 3 third
	refuses "did you mean 'third'" hsdb rm first thirs
	hsdb rm first third first
	same "$(runs)" "second:1:20"
	hsdb rm second
	hsdb list --format json | holds '.runs == []'
	hsdb verify
}

@test "rename keeps the place, and refuses a tag that is taken or not allowed" {
	ingest 1 a
	ingest 2 b
	refuses "already exists" hsdb rename a b
	refuses "not allowed" hsdb rename a $'x\ty'
	refuses "no run is tagged 'c'" hsdb rename c d
	hsdb rename a z
	same "$(runs)" "z:1:10 b:1:20"
	hsdb verify
}

@test "merge needs a choice for a tag in both, and counts no recording twice" {
	ingest 1 a
	ingest 4 b --db one
	ingest 1 a --db two
	ingest 2 a --db two --append
	cp two/data.mdb before
	refuses "--append" hsdb merge one two
	refuses "into itself" hsdb merge ./.hsdb
	refuses "named twice" hsdb merge one one/
	refuses "--replace" hsdb merge one --append --replace
	same "$(runs)" "a:1:10"
	hsdb merge one two --append --format json | holds '.runs == [
		{tag: "b", action: "added", recordings: 1, duplicates: 0, from: "one"},
		{tag: "a", action: "appended", recordings: 1, duplicates: 1, from: "two"}]'
	same "$(runs)" "a:2:30 b:1:40"
	ingest 5 b --replace
	same "$(hsdb merge one --replace --format csv)" "tag,action,recordings,duplicates,from
b,replaced,1,0,one"
	same "$(runs)" "a:2:30 b:1:40"
	cmp before two/data.mdb
	hsdb verify
}

@test "compact gives the space of removed runs back, and keeps permissions" {
	ingest 3000 large
	ingest 1 small
	hsdb rm large
	chmod 640 .hsdb/data.mdb
	local before
	before=$(stat -c %s .hsdb/data.mdb)
	hsdb compact --format json >sizes
	holds ".bytes_before == $before and .bytes_after == $(stat -c %s .hsdb/data.mdb) and
		.bytes_after < .bytes_before" <sizes
	same "$(stat -c %a .hsdb/*)" $'640\n640'
	contains "$(hsdb compact)" "already compact"
	ingest 2 next
	same "$(runs)" "small:1:10 next:1:20"
	hsdb verify
}

@test "verify names the damaged run, merge rescues the others, and rm mends the database" {
	ingest 1 first
	ingest 2 second --meta note=qzjxkvwy
	ingest 3 third
	hsdb verify --format json | holds '.sound and all(.runs[]; .status == "sound")'
	spoil .hsdb/data.mdb qzjxkvwy
	refuses "the database is damaged" hsdb list
	run -1 hsdb verify
	contains "$output" "run second is damaged"
	[[ $output != *first* && $output != *third* ]]
	run -1 hsdb verify --format json
	holds '(.sound | not) and [.runs[].status] == ["sound", "lost", "sound"]' <<<"$output"
	run -0 hsdb merge .hsdb --db rescued
	contains "$output" "the run 'second' is damaged"
	same "$(runs --db rescued)" "first:1:10 third:1:30"
	hsdb rm second
	hsdb verify
}

@test "merge rescues every run when LMDB cannot open the file" {
	ingest 1 a
	ingest 2 b
	dd if=/dev/zero of=.hsdb/data.mdb bs=4096 count=2 conv=notrunc status=none
	refuses "the database is damaged" hsdb list
	refuses "the database is damaged" hsdb ingest 1.data --tag c
	run -1 hsdb verify --format json
	holds '[.runs[] | .tag, .status] == ["a", "recoverable", "b", "recoverable"]' <<<"$output"
	hsdb merge .hsdb --db rescued
	same "$(runs --db rescued)" "a:1:10 b:1:20"
}
