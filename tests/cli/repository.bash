# A git repository of tests/compat/meter.c, for measure and bisect. Load it after common.

# shellcheck disable=SC2016,SC2034 # for the shell that hsdb starts
{
	BUILD_METER='cc -O1 -g -static -nostdlib -ffreestanding -fno-stack-protector -Wl,-e,start -o meter meter.c'
	# Modelled cycles, and a seed that differs from repeat to repeat but not from test to test.
	SIMULATOR='echo >>"$HOME/seeds"; tracesim -r 400 -s "$(wc -l <"$HOME/seeds")"'
}

# Makes ./repository with one commit, and enters it. The database and $TMPDIR are beside it.
repository_setup() {
	[[ $(uname -m) == x86_64 ]] || skip "tracesim needs x86-64"
	export HSDB_DB=$PWD/db TMPDIR=$PWD/tmp GIT_CONFIG_NOSYSTEM=1
	# All commits have one date, so that only their ancestry can order them.
	export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00:00Z GIT_{AUTHOR,COMMITTER}_NAME=Test
	export GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.org
	mkdir tmp
	git init -q -b main repository
	cd repository || return
	cp "$ROOT/tests/compat/meter.c" .
	git add meter.c
	commit Start
}

# commit SUBJECT [SED-SCRIPT]: by default it adds a comment, which moves every line.
commit() {
	sed -i "${2:-1i /* $1 */}" meter.c
	git commit -qam "$1"
}

# simulated VERB ARG...
simulated() {
	hsdb "$@" --build "$BUILD_METER" --recorder "$SIMULATOR" -- ./meter
}
