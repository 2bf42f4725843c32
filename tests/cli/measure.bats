#!/usr/bin/env bats
# hsdb measure, on repositories that the tests make.
# shellcheck disable=SC2016 # for jq, and for the shell that hsdb starts

load common
load database
load repository

setup() {
	common_setup
	repository_setup
}

# "TAG:RECORDINGS" for each run, on one line.
measured() {
	hsdb list --format json | jq -r '[.runs[] | "\(.tag):\(.recordings)"] | join(" ")'
}

short() {
	git rev-parse --short "$1"
}

# Every file's name, size, time of change and contents, in .git too.
fingerprint() {
	find . -printf '%p %s %T@\n' -type f -exec cksum {} + | sort
}

@test "tags, patterns, ranges and commits get git's names, oldest first, and the change is found" {
	git tag v1
	commit Comment
	commit Divide '/\* slower/s|>> 3|/ tariff|'
	git tag -a -m Second v2
	git tag also-second
	commit Last
	run -0 --separate-stderr simulated measure main v2 'v[0-1]' v1..v2 --meta host=here --format json
	holds '[.runs[] | [.subject, .status, .added]] ==
		([["Start"], ["Comment"], ["Divide"], ["Last"]] | map(. + ["measured", 3]))' <<<"$output"
	same "$(measured)" "v1:3 $(short HEAD~2):3 v2:3 $(short HEAD):3"
	hsdb list --format json | holds '.runs[2].meta | .commit == $commit and .host == "here" and
		.command == "./meter" and (.date | startswith("2020-01-01T00:00:00"))' --arg commit "$(git rev-parse 'v2^{}')"
	hsdb history --symbol charge --format json | holds '[.changes[].tag] == ["v2"]'
	run -0 hsdb show --symbol charge v2
	contains "$output" "/ tariff"
}

@test "each revision is built once, and repeats are recorded in turns" {
	commit Second
	commit Third
	local note='echo "$(git log -1 --format=%s)" >>"$HOME/order"'
	hsdb measure HEAD~2 HEAD~2..HEAD --repeats 2 --build "${note/echo/echo built}; $BUILD_METER" \
		--recorder "$note; $SIMULATOR" -- ./meter
	same "$(xargs <"$HOME/order")" "built Start Start built Second Second built Third Third Start Second Third"
}

@test "what the database has is kept, and older revisions take their place in its order" {
	git tag v1
	commit Second
	local second
	second=$(short HEAD)
	commit Third
	git tag v3
	simulated measure v3 --repeats 1
	(cd .. && ingest 1 other)
	simulated measure HEAD~ --repeats 2
	same "$(measured)" "$second:2 other:1 v3:1"

	git tag v2 HEAD~
	run -0 --separate-stderr simulated measure 'v*' --repeats 2 --format json
	holds '[.runs[] | [.added, .status]] == [[2, "measured"], [0, "already measured"], [1, "measured"]]' <<<"$output"
	same "$(measured)" "v1:2 other:1 $second:2 v3:2"
	hsdb verify
	hsdb check v1 v3
}

@test "a revision that does not build or run is reported with its output, and passed over" {
	git tag v1
	commit Break 's/^enum/enum enum/'
	git tag v2
	commit Crash 's/^enum enum/enum/; s/return 0;/__builtin_trap();/'
	git tag v3
	commit Mend 's/^\t__builtin_trap();/\treturn 0;/; /^#endif/{n;s/return 0/__builtin_trap()/}'
	git tag v4
	run -0 --separate-stderr simulated measure 'v*' --repeats 2 --format csv
	same "$(cut -d , -f 1,5 <<<"$output" | xargs -d '\n')" "tag,status v1,measured v2,did not build v3,did not run v4,measured"
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "v2 did not build: exit status 1"
	contains "$stderr" "enum enum"
	same "$(measured)" "v1:2 v4:2"
	run -2 simulated measure v2 v3
	contains "$output" "no revision could be built and recorded"
	same "$(ls -A "$TMPDIR")" ""
}

@test "the user's tree, index and refs stay as they are, even when git's variables point to them" {
	commit Second
	echo staged >staged
	git add staged
	echo '#error not committed' >>meter.c
	local before
	before=$(fingerprint)
	GIT_DIR=$PWD/.git GIT_INDEX_FILE=$PWD/.git/index GIT_WORK_TREE=$PWD hsdb measure HEAD~ HEAD --repeats 1 \
		--build "$BUILD_METER && git add meter && git tag built && mkdir -p a/b && chmod -R a-w a" \
		--recorder "$SIMULATOR" -- ./meter
	same "$(fingerprint)" "$before"
	same "$(measured)" "$(short HEAD~):1 $(short HEAD):1"
	same "$(ls -A "$TMPDIR")" ""
}

@test "it works from a subfolder, a linked worktree and a shallow clone, and with a submodule" {
	git init -q ../outer
	cd ../outer
	git -c protocol.file.allow=always submodule --quiet add ../repository 'sub folder/library'
	git commit -qm Outer
	mv ../repository ../moved
	cd 'sub folder'
	hsdb measure HEAD --workload outer --repeats 1 --build "cp library/meter.c . && $BUILD_METER" \
		--recorder "$SIMULATOR" -- ./meter
	local expected
	expected="$(short HEAD)/outer:1"

	cd ../../moved
	git worktree add -q --detach ../linked
	cd ../linked
	commit Detached
	simulated measure HEAD --workload linked --repeats 1
	expected+=" $(short HEAD)/linked:1"

	git -C ../moved branch side "$(git rev-parse HEAD)"
	git clone -q --depth 1 --no-single-branch "file://$HOME/moved" ../shallow
	cd ../shallow
	git tag newest origin/side
	simulated measure origin/side --workload shallow --repeats 1
	same "$(measured)" "$expected newest/shallow:1"
}

@test "a partial clone's older revisions are built whole, and it gains nothing" {
	git tag v1
	commit Second
	git config uploadpack.allowFilter true
	git clone -q --filter=blob:none "file://$PWD" ../partial
	cd ../partial
	local before
	before=$(fingerprint)
	simulated measure v1 --repeats 1
	same "$(measured)" v1:1
	same "$(fingerprint)" "$before"
}

# The first time, this stalls in the build of the second revision.
stalling() {
	local stall='if grep -q Second meter.c && mkdir "$HOME/stalled"; then sleep 60 & echo $! >"$HOME/sleeper"; wait; exit 1; fi'
	exec env --default-signal hsdb measure HEAD~ HEAD --repeats 2 --build "$stall; $BUILD_METER" \
		--recorder "$SIMULATOR" -- ./meter
}

# interrupt SIGNAL: sets `status` and `sleeper`.
interrupt() {
	mkfifo "$HOME/sleeper"
	stalling 3>&- &
	local measurer=$!
	sleeper=$(timeout 60 cat "$HOME/sleeper")
	refuses "another hsdb is measuring" simulated measure HEAD
	kill "-$1" "$measurer"
	status=0
	wait "$measurer" || status=$?
}

@test "Ctrl-C ends the build and leaves nothing behind, and the same command goes on" {
	commit Second
	interrupt INT
	same "$status" 130
	run ! grep -sE '^State:.[RS]' "/proc/$sleeper/status"
	same "$(ls -A "$TMPDIR")" ""
	same "$(measured)" "$(short HEAD~):1"
	(stalling)
	same "$(measured)" "$(short HEAD~):2 $(short HEAD):2"
}

@test "a closed pipe, and a build that leaves a process running, leave nothing behind either" {
	hsdb measure HEAD --build "sleep 600 & echo \$! >\"\$HOME/sleeper\"; $BUILD_METER" --recorder "$SIMULATOR" -- ./meter
	run ! grep -sE '^State:.[RS]' "/proc/$(<"$HOME/sleeper")/status"
	commit Second
	env --default-signal=PIPE hsdb measure HEAD --build "$BUILD_METER" --recorder "$SIMULATOR" -- ./meter 2>&1 | head -n 1 || true
	same "$(ls -A "$TMPDIR")" ""
}

@test "the next command clears what a killed one left" {
	commit Second
	interrupt KILL
	kill "$sleeper"
	(stalling)
	same "$(measured)" "$(short HEAD~):2 $(short HEAD):2"
	same "$(find "$TMPDIR" -name 'hsdb-*')" ""
}

@test "by default hsdb record makes the recordings, and a program from outside the tree gets a warning" {
	echo 'int main(void) { for (volatile int i = 0; i < 20000000; i++); }' >spin.c
	git add spin.c
	git commit -qm Spin
	hsdb measure HEAD --repeats 1 --software -F 5000 --build 'cc -g -o spin spin.c' -- ./spin
	hsdb report "$(short HEAD)" --lines --format json | holds '.lines[0] | .file == "spin.c" and .hits > 50'
	refuses "another recorder, \`hsdb record --software -F 5000\`" hsdb measure HEAD --software -F 500 --build 'cc -g -o spin spin.c' -- ./spin
	cc -o spin spin.c
	run -0 hsdb measure HEAD --repeats 1 --workload outside --build true -- "$PWD/spin"
	contains "$output" "none of its samples is in a file of the revision's tree"
}

@test "mistakes are refused before anything is built" {
	git tag v1
	refuses "before --" hsdb measure v1 --build make ./meter
	refuses "before --" hsdb measure --build make -- ./meter
	refuses "--build: it is missing" hsdb measure v1 -- ./meter
	refuses "v9: bad revision" simulated measure v1 v9
	refuses "no tag matches" simulated measure 'w*'
	refuses "holds no commit" simulated measure v1..v1
	TMPDIR=/missing refuses "set TMPDIR" simulated measure v1
	(cd .. && GIT_CEILING_DIRECTORIES=$PWD refuses "run this in a git repository" simulated measure v1)
	[[ ! -e $HSDB_DB ]]

	simulated measure v1 --repeats 1
	refuses "another command, \`./meter\`" hsdb measure v1 --build "$BUILD_METER" -- ./meter more
	refuses "another build" hsdb measure v1 --build make -- ./meter
	refuses "another recorder" hsdb measure v1 --build "$BUILD_METER" -- ./meter
	commit Second
	git tag -f v1
	refuses "the tag 'v1' is taken" simulated measure v1
	same "$(measured)" v1:1
}
