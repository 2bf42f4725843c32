#!/usr/bin/env bats
# hsdb record, on programs that the tests start themselves.

load common

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip 'the software recorder needs x86-64'
	common_setup
	export PROGRAM=$PWD/recorded
	cc -O1 -g -pthread -o "$PROGRAM" "$ROOT/tests/programs/recorded.c" -ldl
	cc -O1 -shared -fPIC -o "$PROGRAM.so" "$ROOT/tests/programs/recorded.c"
}

setup() {
	common_setup
}

# `serve` ends when its file goes.
teardown() {
	rm -f ready
}

need_perf() {
	perf --version >/dev/null 2>&1 || skip 'needs perf'
}

# samples FIELD: the distinct values of one of perf script's fields that have 15 samples or more.
samples() {
	perf script -G -F "ip,$1" | sed -E 's/(^| ) *[0-9a-f]{8,} *//; s/[() ]//g; s|.*/||' | sort |
		uniq -c | awk '$1 >= 15 { print $2 }' | xargs
}

# call_stacks: each sample's functions on a line, innermost first.
call_stacks() {
	perf script -F ip,sym | awk -v RS= '{ s = ""; for (i = 2; i <= NF; i += 2) s = s " " $i; print s }'
}

# await COMMAND...
await() {
	for _ in {1..3000}; do
		"$@" && return
		sleep 0.02
	done
	return 1
}

# in_state PID LETTERS
in_state() {
	grep -qE "^State:\s+[$2]" "/proc/$1/status"
}

is_untraced() {
	grep -qE '^TracerPid:\s+0$' "/proc/$1/status"
}

is_traced() {
	! is_untraced "$1"
}

has_samples() {
	[[ -n $(find . -name "$1" -size +10k) ]]
}

is_whole() {
	run -0 --separate-stderr hsdb ingest "$1" --tag whole --replace
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr != *warning* ]] && hsdb list --format json | holds '.runs[0].samples > 0'
}

# paths FILE DEPTH: each distinct full stack that stays in fractions() and leaf().
paths() {
	perf script -i "$1" -F brstacksym | sed -E 's|/[-PM]/-/-/[0-9]+/|/|g' |
		awk -v depth="$2" 'NF == depth && !/main|spend/ && /fractions/ { $1 = $1; print }' |
		sort -u
}

@test "stacks that need breakpoints are ones that single-stepping finds too" {
	need_perf
	cc -O1 -pthread -DITERATIONS=200 -o short "$ROOT/tests/programs/recorded.c" -ldl
	tracesim -f fractions -t -d 20 -c 1 -o stepped.data ./short fractions
	hsdb record --software --depth 20 -F 5000 "$PROGRAM" fractions
	[[ -n $(paths perf.data 20) ]]
	[[ -z $(comm -23 <(paths perf.data 20) <(paths stepped.data 20)) ]]
	# No cycles, and no prediction.
	run -1 grep -E '/[PM]/|/-/[1-9]' <(perf script -F brstack)
}

@test "the oldest branch is the first after the IP" {
	need_perf
	hsdb record --software --depth 2 -F 5000 "$PROGRAM" integers
	perf script -G -F ip,sym,brstacksym | sed 's/\(integers\|leaf\)\(integers\|leaf\)/\1 \2/' |
		awk '$2 == "leaf" || $2 == "integers" { n++; if (index($NF, $2 "+") != 1) exit 1 }
			END { if (n < 5) exit 1 }'
}

@test "callers are whole without frame pointers: through libc, a large frame and a signal" {
	need_perf
	cc -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread -o bare \
		"$ROOT/tests/programs/recorded.c" -ldl
	hsdb record --software ./bare nested
	call_stacks | grep '^ compare_slowly' >stacks
	(($(wc -l <stacks) > 20))
	run -1 grep -vE ' sort_in_handler .* nested (.* )?main .* _start$' stacks
}

@test "Go's callers are followed from the runtime's own stack, on every thread" {
	need_perf
	command -v go >/dev/null || skip 'needs go'
	cat >main.go <<-'END'
		package main

		var kept [2][]byte

		func churn(i int, done chan bool) {
			for n := 0; n < 20000; n++ {
				kept[i] = make([]byte, 40000)
			}
			done <- true
		}

		func main() {
			done := make(chan bool)
			go churn(0, done)
			go churn(1, done)
			_, _ = <-done, <-done
		}
	END
	go build -o churn main.go
	GOMAXPROCS=2 hsdb record --software -F 5000 ./churn
	# A large object's pages are found on the system stack.
	call_stacks | grep 'mheap).allocSpan .*mheap).alloc.func1' >stacks
	((2 * $(grep -c ' main.churn ' stacks) > $(wc -l <stacks)))
}

@test "the emulator agrees with the processor on every form of instruction" {
	cc -O1 -o arithmetic "$ROOT/tests/programs/arithmetic.c"
	run -0 cmplookahead +100000 ./arithmetic
	((${output%% *} > 20000))
}

@test "the emulator agrees with the processor on the dynamic loader, and is seldom unsure" {
	run -0 cmplookahead 20000 "$PROGRAM" none
	[[ $output =~ ^20000\ instructions,\ ([0-9]+)\ branches\ foreseen,\ ([0-9]+)\ unsure ]]
	((BASH_REMATCH[1] > 5 * BASH_REMATCH[2]))
}

@test "--tag ingests, and the loop is the hottest chain" {
	run -0 hsdb record --software --tag v1 --meta commit=abc -- "$PROGRAM" integers
	hsdb list --format json | holds '.runs[0] | .tag == "v1" and .meta.commit == "abc"'
	hsdb report v1 --format json | holds '.event == "cpu-clock:u" and .chains[0].cycles == null
		and ([.chains[] | select(all(.sites[]; .function | IN("integers", "leaf"))).hits] | add) > 80'
}

@test "busy threads are sampled and a blocked one is not" {
	need_perf
	hsdb record --software "$PROGRAM" threads
	[[ $(samples comm) == 'first second' ]]
	without perf_event_open hsdb record --software "$PROGRAM" threads
	run -1 grep sleeper <<<"$(samples comm)"
	perf script -F comm | grep -q first
}

@test "fork, vfork, and exec from a second thread are followed" {
	need_perf
	cp "$PROGRAM" one
	cp "$PROGRAM" two
	hsdb record --software "$PROGRAM" family ./one ./two
	[[ $(samples comm) == 'forked one two' && $(samples dso) == 'one recorded two' ]]
}

@test "a library that takes another's address is told apart, and has its build id" {
	need_perf
	cp "$PROGRAM.so" a.so
	cp "$PROGRAM.so" b.so
	hsdb record --software "$PROGRAM" plugins ./a.so ./b.so
	[[ $(samples dso) == 'a.so b.so' ]]
	contains "$(perf buildid-list)" "$(readelf -n b.so | awk '/Build ID/ { print $3 }') $PWD/b.so"
}

@test "signals, stops and system calls are not disturbed, with perf events or by polling" {
	for scene in signals stops calls; do
		hsdb record --software -F 10000 "$PROGRAM" $scene
		without perf_event_open hsdb record --software -F 10000 "$PROGRAM" $scene
	done
}

@test "a program that handles SIGCONT gets each one, and is still sampled" {
	run -0 hsdb record --software -F 20000 "$PROGRAM" continues
	hsdb report --functions --format json | holds '.samples > 0'
}

@test "threads past the limit on open files have clocks too, and short ones their share" {
	# Each works for 1 ms, which is two periods at the first rate and a quarter at the second.
	(ulimit -n 40 && hsdb record --software -F 2000 -o tight.data "$PROGRAM" crowd) 2>said
	run -1 grep warning said
	hsdb record --software -F 250 -o brief.data "$PROGRAM" crowd
	hsdb report tight.data --functions --format json |
		holds '[.functions[] | select(.symbol | IN("early", "late")).hits] | min > 30 and length == 2'
	hsdb report brief.data --functions --format json | holds '.samples > 50'
}

@test "code that is mapped piece by piece is all known, with or without the kernel's query" {
	need_perf
	hsdb record --software "$PROGRAM" pieces
	[[ $(samples dso) == *perf-*.map* && $(perf script -G -F ip,dso) != *unknown* ]]
	without perf_event_open without ioctl hsdb record --software "$PROGRAM" pieces
	[[ $(samples dso) == *perf-*.map* && $(perf script -G -F ip,dso) != *unknown* ]]
}

@test "input, output, descriptors, signal state and exit status are the program's own" {
	local script='cat; echo err >&2; ls /proc/$$/fd; exec grep "^Sig[BI]" /proc/self/status'
	[[ $(hsdb record --software sh -c "$script" <<<in 2>errors) == "$(sh -c "$script" <<<in)" ]]
	grep -qx err errors
	run -7 hsdb record --software sh -c 'exit 7'
}

@test "a death by signal is passed on as one" {
	# shellcheck disable=SC2016 # for the inner shell
	run -125 xargs hsdb record --software sh -c 'kill -USR1 $$' </dev/null
	contains "$output" 'signal 10'
}

@test "Ctrl-Z and fg work, and Ctrl-C leaves a whole file" {
	set -m
	env --default-signal=INT,TSTP hsdb record --software "$PROGRAM" serve 3>&- &
	local job=$! status=0
	set +m
	await test -s ready
	kill -TSTP -- -$job
	await in_state $job T
	await in_state "$(<ready)" tT
	kill -CONT -- -$job
	await in_state "$(<ready)" R
	kill -INT -- -$job
	wait $job || status=$?
	[[ $status == 130 ]]
	is_whole perf.data
}

@test "a signal to hsdb alone ends the command, even in a script's background" {
	hsdb record --software "$PROGRAM" serve 3>&- &
	local job=$! status=0
	await test -s ready
	kill -INT $job
	wait $job || status=$?
	((status > 128))
	[[ ! -e /proc/$(<ready) ]]
	is_whole perf.data
}

@test "-p records for a while, or until a signal, and lets the process go on" {
	"$PROGRAM" serve 3>&- &
	local server=$!
	await test -s ready
	hsdb record --software -p $server --duration 0.02
	is_untraced $server
	without perf_event_open hsdb record --software -p $server --duration 0.02
	hsdb record --software -F 20000 -p $server -o until.data 3>&- &
	local job=$!
	await is_traced $server
	refuses 'traces it already' hsdb record --software -p $server
	await has_samples until.data
	kill -TERM $job
	wait $job
	is_whole until.data
	touch enough
	wait $server
}

@test "a process survives the killing of hsdb, in the midst of breakpoints" {
	"$PROGRAM" serve 3>&- &
	local server=$! job
	await test -s ready
	for _ in 1 2 3; do
		hsdb record --software -F 50000 --depth 200 -p $server 3>&- &
		job=$!
		await is_traced $server
		sleep 0.03
		kill -KILL $job
		await is_untraced $server
		in_state $server RS
	done
	touch enough
	wait $server
}

@test "an earlier recording is kept, and stays in place if nothing can be recorded" {
	echo earlier >perf.data
	refuses 'no-such-program: No such file' hsdb record --software ./no-such-program
	[[ $(<perf.data) == earlier && ! -e perf.data.old ]]
	hsdb record --software true
	[[ $(<perf.data.old) == earlier && $(head -c 8 perf.data) == PERFILE2 ]]
	cp perf.data later
	refuses 'no-such-program: No such file' hsdb record --software ./no-such-program
	[[ $(<perf.data.old) == earlier && $(echo perf.*) == 'perf.data perf.data.old' ]]
	cmp later perf.data
	hsdb record --software true
	[[ $(echo perf.*) == 'perf.data perf.data.old' ]]
	cmp later perf.data.old
}

@test "what was recorded before the tracing process was killed is kept" {
	echo earlier >perf.data
	# shellcheck disable=SC2016 # for the inner shell, whose parent is the tracing process
	local script='until [ "$(wc -c <perf.data)" -gt 10000 ]; do "$0" integers; done; kill -KILL $PPID'
	# Polling leaves no SIGSTOP behind, which would stop the shell for good.
	refuses 'cut short' without perf_event_open hsdb record --software sh -c "$script" "$PROGRAM"
	[[ $(<perf.data.old) == earlier ]]
	hsdb report --functions --format json | holds '.samples > 0'
}

@test "mistakes are refused before the program runs" {
	refuses 'nothing to record' hsdb record
	refuses 'takes no command' hsdb record -p $$ touch ran
	refuses 'needs -p' hsdb record --duration 1 touch ran
	refuses 'needs a file' hsdb record -o - touch ran
	refuses 'add --tag' hsdb record --append touch ran
	refuses 'top of the source tree' hsdb record --tag a --source missing touch ran
	refuses 'make its parent' hsdb record --tag a --db missing/db touch ran
	refuses '--sample-cpu' hsdb record --software --tag v1 --cpu 0 touch ran
	refuses depth hsdb record --depth 0 touch ran
	refuses 'missing/x: No such file' hsdb record --software -o missing/x touch ran
	refuses 'no such process' hsdb record --software -p 2147483647
	hsdb record --software --tag v1 "$PROGRAM" integers
	refuses v1 hsdb record --software --tag v1 touch ran
	[[ ! -e ran ]]
}

@test "where ptrace is forbidden, the message says what to change" {
	# LeakSanitizer needs ptrace too.
	export ASAN_OPTIONS=detect_leaks=0
	refuses 'cap-add SYS_PTRACE' without ptrace hsdb record --software touch ran
	[[ ! -e ran && ! -e perf.data ]]
}

@test "where the program's memory may not be read, a warning explains the missing stacks" {
	run -0 without process_vm_readv hsdb record --software "$PROGRAM" integers
	contains "$output" ' 0 branches'
	contains "$output" "perf.data: a process's memory may not be read"
	run -0 hsdb record --software "$PROGRAM" integers
	[[ $output != *'may not be read'* ]]
}

@test "without branch hardware it says so, and samples in software" {
	run -0 without perf_event_open hsdb record true
	contains "$output" 'perf events are forbidden here'
	contains "$output" 'sampling in software'
}

# fake_perf BODY: a perf that notes its arguments and then runs BODY. It knows $NEW_OPTION.
fake_perf() {
	mkdir -p bin
	cat >bin/perf <<-END
		#!/bin/bash
		[[ \$1 == --version ]] && exit
		[[ \$3 == --dry-run ]] && exec test "\$2" = "\$NEW_OPTION"
		echo "\$*" >arguments
		$1
	END
	chmod +x bin/perf
	PATH=$PWD/bin:$PATH
}

# asks OPTIONS [HSDB-OPTION...]: hsdb gives perf these before the call graph's.
asks() {
	hsdb-with-branch-stacks record "${@:2}" true
	[[ $(<arguments) == "record -o perf.data $1 --call-graph fp --buildid-all "* ]]
}

@test "with branch hardware it runs perf record, with what the processor needs" {
	tracesim -f leaf -n 100 -o made.data "$PROGRAM" integers
	# shellcheck disable=SC2016 # for the script
	fake_perf 'cp made.data "$3"; cat'
	run -3 hsdb-with-branch-stacks record -F 999 --tag v1 -- sh -c 'echo $$ >pid; exit 3'
	[[ $(<arguments) == "record -o perf.data -b -F 999 --call-graph fp --buildid-all -p $(<pid) -- cat" ]]
	hsdb list --format json | holds '.runs[0].samples == 100'
	NEW_OPTION=--no-buildid-mmap hsdb-with-branch-stacks record -o p.data -p $$ --duration 0.01
	[[ $(<arguments) == "record -o p.data -b --call-graph fp --buildid-all --no-buildid-mmap -p $$ -- cat" ]]
	refuses 'no-such-program: No such file' hsdb-with-branch-stacks record ./no-such-program

	echo 'flags : fpu amd_lbr_v2 ibrs' >cpuinfo
	asks '-j any,u'
	echo 'flags : fpu amd_lbr_v2 amd_lbr_pmc_freeze' >cpuinfo
	asks -b
	echo 'flags : fpu brs' >cpuinfo
	HARDWARE=brs asks '-b -e cpu/branch-brs/ -c 1000003' 2>said
	contains "$(<said)" 'counting taken branches'
	HARDWARE=brs asks '-b -e cpu/branch-brs/ -c 250001' -F 4000
	rm arguments
	run -0 hsdb-with-branch-stacks record true
	contains "$output" 'lacks CONFIG_PERF_EVENTS_AMD_BRS; sampling in software'
	hsdb-with-branch-stacks record --software true
	[[ ! -e arguments ]]
}

@test "under perf, Ctrl-C reaches the command alone, and what it does then is recorded" {
	need_perf
	# The real perf, on the clock in place of branch stacks.
	fake_perf "exec $(command -v perf) \"\${@/#-b/-ecpu-clock:u}\" 2>/dev/null"
	set -m
	# shellcheck disable=SC2016 # for the inner shell
	env --default-signal=INT hsdb-with-branch-stacks record \
		sh -c 'trap "$0 integers; exit 5" INT; echo >ready; while :; do sleep 0.02; done' "$PROGRAM" 3>&- &
	local job=$! status=0
	set +m
	await test -s ready
	kill -INT -- -$job
	wait $job || status=$?
	[[ $status == 5 ]]
	hsdb report --functions --format json | holds 'any(.functions[]; .symbol == "integers")'
}

@test "with branch hardware, the file of a perf that was killed is kept" {
	fake_perf 'echo partial >perf.data; kill -KILL $$'
	refuses 'perf was killed by signal 9' hsdb-with-branch-stacks record true
	[[ $(<perf.data) == partial ]]
}

@test "with branch hardware, a perf that fails is an error, and a missing one is done without" {
	fake_perf 'exit 255'
	refuses 'perf recorded nothing' hsdb-with-branch-stacks record true
	rm bin/perf
	run -0 env PATH="$PWD/bin" "$BUILD/tests/tools/hsdb-with-branch-stacks" record /bin/true
	contains "$output" 'perf is not installed; sampling in software'
}
