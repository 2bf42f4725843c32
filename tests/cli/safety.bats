#!/usr/bin/env bats
# The database under kill -9, a full disk, limits, missing rights and other users.

load common
load database

setup() {
	common_setup
}

need_ptrace() {
	killat 999 true || skip "ptrace is not allowed here"
}

state() {
	if [[ -e db/data.mdb ]]; then
		hsdb verify --db db >/dev/null && runs --db db
	else
		echo none
	fi
}

# survives_kills OLD NEW ARG...: kills `hsdb ARG...` on a copy of ./start at each system call that
# changes anything. That leaves the old state or the new, and the next writer goes ahead. It
# counts in `kills`, and leaves the new state in ./start.
survives_kills() {
	local point code now
	for ((point = 1; ; point++)); do
		rm -rf db
		[[ ! -e start ]] || cp -r start db
		code=0
		killat "$point" hsdb "${@:3}" --db db >log 2>&1 || code=$?
		now=$(state)
		((code == 137)) || break
		if [[ $now == "$1" ]]; then
			hsdb "${@:3}" --db db >log 2>&1
		else
			same "$now" "$2"
			hsdb rm "${2%%:*}" --db db
		fi
		((++kills))
	done
	same "$code $now" "0 $2"
	rm -rf start && mv db start
}

@test "kill -9 at each step of ingest, merge, rename, rm and compact, over 100 in all" {
	need_ptrace
	local kills=0
	recording 30
	recording 3000
	ingest 40 a --db other
	ingest 50 b --db other
	survives_kills none a:1:300 ingest 30.data --tag a
	survives_kills a:1:300 a:1:30000 ingest 3000.data --tag a --replace
	survives_kills a:1:30000 "a:2:30400 b:1:500" merge other --append
	survives_kills "a:2:30400 b:1:500" "c:2:30400 b:1:500" rename a c
	survives_kills "c:2:30400 b:1:500" b:1:500 rm c
	survives_kills b:1:500 b:1:500 compact
	echo "# $kills kills" >&3
	((kills >= 100))
}

limited() { # OPTION LIMIT ARG...
	(ulimit "$1" "$2" && exec hsdb "${@:3}")
}

@test "a file that cannot grow gives a clear error and loses nothing" {
	recording 3000
	refuses "File too large" limited -f 16 ingest 3000.data --tag a
	[[ ! -e .hsdb ]]
	ingest 1 a
	local size
	size=$(stat -c %s .hsdb/data.mdb)
	refuses "File too large" limited -f $((size / 1024 + 10)) ingest 3000.data --tag b
	same "$(stat -c %s .hsdb/data.mdb)" "$size"
	refuses "File too large" limited -f 9 compact
	same "$(ls .hsdb)" $'data.mdb\nlock.mdb'
	hsdb verify
	ingest 3000 b
	same "$(runs)" "a:1:10 b:1:30000"
}

@test "a full disk gives a clear error and loses nothing, and a read-only one can be queried" {
	mkdir disk
	unshare -rm mount -t tmpfs none disk || skip "cannot mount a tmpfs in a namespace here"
	ingest 1 a
	recording 3000
	export -f runs
	# shellcheck disable=SC2016 # the inner shell expands it
	run -0 unshare -rm bash -c '
		mount -t tmpfs -o size=2m none disk && cp -r .hsdb disk/db || exit
		try() { hsdb "$@" 2>&1 | grep -v warning:; echo "${PIPESTATUS[0]} $(runs --db disk/db)"; }
		cat /dev/zero >disk/filler 2>/dev/null
		try ingest 3000.data --tag b --db disk/db
		try ingest 3000.data --tag b --db disk/new
		try compact --db disk/db
		mv disk/db/lock.mdb . && cat /dev/zero >>disk/filler 2>/dev/null
		try rm a --db disk/db
		ls disk
		rm disk/filler
		hsdb ingest 3000.data --tag b --db disk/db 2>/dev/null
		mount -o remount,bind,ro disk || exit
		try rm a --db disk/db'
	same "$(cut -d';' -f1 <<<"$output")" "hsdb: disk/db: No space left on device
2 a:1:10
hsdb: disk/new: No space left on device
2 a:1:10
hsdb: disk/db: No space left on device
2 a:1:10
hsdb: disk/db: No space left on device
2 a:1:10
db
filler
hsdb: disk/db: Read-only file system
2 a:1:10 b:1:30000"
}

@test "every verb works in 256 MiB of address space" {
	! grep -qaE '__(asan|tsan)_init' "$BUILD/hsdb" || skip "a sanitizer needs more address space"
	recording 3000
	limited -v 262144 ingest 3000.data --tag a
	limited -v 262144 merge .hsdb --db other
	limited -v 262144 rename a b
	limited -v 262144 merge other
	limited -v 262144 rm b
	limited -v 262144 compact
	limited -v 262144 verify
	limited -v 262144 list --format json | holds '[.runs[].samples] == [30000]'
}

# Root too is bound by a file's mode then.
unprivileged() {
	if ((EUID)); then
		"$@"
	else
		setpriv --bounding-set=-dac_override --inh-caps=-all "$@"
	fi
}

@test "a user without write access can query, verify and merge from it, but change nothing" {
	ingest 1 a
	chmod -R a-w .hsdb
	# shellcheck disable=SC2016 # the inner shell expands it
	unprivileged sh -c '! true 2>/dev/null >>"$0"' .hsdb/lock.mdb || skip "cannot give up write access"
	unprivileged hsdb list --format json | holds '[.runs[].samples] == [10]'
	unprivileged hsdb verify
	unprivileged hsdb merge .hsdb --db copy
	refuses "write access" unprivileged hsdb ingest 1.data --tag b
	refuses "write access" unprivileged hsdb rm a
	refuses "write access" unprivileged hsdb compact
	same "$(runs --db copy)" "a:1:10"
}

teardown() {
	[[ ! -e .hsdb ]] || chmod -R u+w .hsdb
}

wait_for() { # PID...
	local pid failed=0
	for pid; do
		wait "$pid" || failed=1
	done
	cat ./*.log >&2
	return $failed
}

@test "eight ingests that race to make the database all succeed" {
	local n pids=()
	for n in {1..8}; do
		recording "$n"
	done
	for n in {1..8}; do
		hsdb ingest "$n.data" --tag fleet --append 2>"$n.log" &
		pids+=($!)
	done
	wait_for "${pids[@]}"
	same "$(runs)" fleet:8:360
	hsdb verify
}

@test "eight ingests, eight readers, rm and compact at once all succeed" {
	local n pids=()
	ingest 3000 old
	ingest 100 kept
	for n in {1..8}; do
		recording "${n}01"
	done
	(hsdb rm old && hsdb compact && hsdb compact) >upkeep.log 2>&1 &
	pids+=($!)
	for n in {1..8}; do
		hsdb ingest "${n}01.data" --tag "v$n" 2>"$n.log" &
		pids+=($!)
		(for _ in 1 2 3; do
			contains "$(runs)" kept:1:1000 && hsdb verify || exit
		done) >"reader$n.log" 2>&1 &
		pids+=($!)
	done
	wait_for "${pids[@]}"
	same "$(runs --order version)" "kept:1:1000 v1:1:1010 v2:1:2010 v3:1:3010 v4:1:4010 \
v5:1:5010 v6:1:6010 v7:1:7010 v8:1:8010"
}

# while_stopped POINT 'ARGS' COMMAND...: runs COMMAND while `hsdb ARGS` is stopped at POINT.
while_stopped() {
	local line code=0 words input output_fd
	read -ra words <<<"$2"
	rm -f to from && mkfifo to from
	killat -s "$1" hsdb "${words[@]}" <to >from &
	exec {input}>to {output_fd}<from
	read -r line <&"$output_fd"
	[[ $line == stopped ]] && timeout 120 "${@:3}" >/dev/null || code=1
	exec {input}>&-
	cat <&"$output_fd" >/dev/null
	exec {output_fd}<&-
	wait $! || code=1
	return $code
}

@test "a reader that waits to print blocks nobody" {
	need_ptrace
	ingest 3000 a
	ingest 1 b
	# Its last point is the write of its output.
	local points=0
	until killat $((points + 1)) hsdb list >/dev/null; do
		((++points))
	done
	while_stopped "$points" list sh -c 'hsdb rm a && hsdb compact && hsdb rename b c'
	same "$(runs)" c:1:10
}
