#!/usr/bin/env bats
# make install and uninstall, the man page, and completion in bash and zsh.

load common

setup() {
	common_setup
}

# Runs make on what is built already.
make_in_root() {
	env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" BUILD="$BUILD" -o "$BUILD/hsdb" \
		-o "$BUILD/hsdb.1" -o "$BUILD/hsdb.bash" -o "$BUILD/hsdb.zsh" "$@"
}

verbs() {
	hsdb --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p'
}

flags_of() {
	hsdb "$1" --help | sed -En '/^Options:/,$s/^  (-., |    )(--[a-z-]+)(, (--[a-z-]+))?.*/\2 \4/p' |
		tr " " "\n" | grep . | sort
}

# .hsdb has the tags v1 and v2, and `other` has rel=3.
make_databases() {
	printf '%s\n' 'mmap 0x400000 0x1000 0 /no/such/program' 'sample 0x400100' | mkperf one.data
	hsdb ingest one.data --tag v1
	hsdb ingest one.data --tag v2
	hsdb ingest one.data --tag rel:3 --db other
} 2>/dev/null

# What bash offers for the words, as bash splits them, of which the last is being typed.
bash_offers() {
	bash -uc 'source "$0"; COMP_WORDS=(hsdb "$@") COMP_CWORD=$#; _hsdb
		printf "%s\n" "${COMPREPLY[@]}"' "$BUILD/hsdb.bash" "$@" | sort | paste -sd ' '
}

# Types each line and a tab into an interactive zsh, and prints the lines that result.
zsh_completes() {
	mkdir -p functions && cp "$BUILD/hsdb.zsh" functions/_hsdb
	cat >.zshrc <<-'EOF'
		fpath=($HOME/functions $fpath)
		autoload -U compinit && compinit -u -D
		keep() { print -r -- $BUFFER >>$HOME/lines; BUFFER= }
		zle -N keep && bindkey -e && bindkey '^K' keep
		PS1='ready> '
	EOF
	# shellcheck disable=SC2016
	TERM=dumb ZDOTDIR=$HOME timeout 120 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -d -i
		zpty -r shell seen "*ready> *"
		for line; do zpty -w -n shell "$line"$'\''\t\C-k'\''; done
		zpty -w shell exit
		while zpty -r shell seen; do :; done' zsh "$@"
	sed 's/ *$//' lines
}

@test "install puts everything under DESTDIR and PREFIX, and uninstall takes it away" {
	local at=(DESTDIR="$PWD/a stage" PREFIX=/opt/x) top="$PWD/a stage/opt/x"
	mkdir -p "$top/bin" && touch "$top/bin/other"
	make_in_root install "${at[@]}"
	[[ $("$top/bin/hsdb" --version) =~ ^hsdb\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	for file in man/man1/hsdb.1 bash-completion/completions/hsdb zsh/site-functions/_hsdb \
		doc/hsdb/docs/commands/diff.md hsdb/schema.sql hsdb/movers.sql; do
		[[ $(stat -c %a "$top/share/$file") == 644 ]]
	done
	make_in_root uninstall "${at[@]}"
	[[ $(find "a stage" -type f) == "a stage/opt/x/bin/other" && ! -e $top/share/doc/hsdb ]]
}

@test "the compiler and its flags can be chosen" {
	run -0 make_in_root -n BUILD="$PWD/b" "$PWD/b/hsdb" CC=my-cc CFLAGS=-Omine CPPFLAGS=-DMINE \
		LDFLAGS=-Lmine
	grep -E '^my-cc .*-std=gnu2x .*-DMINE -Omine .* tools/cmd/main\.c$' <<<"$output"
	grep -E "^my-cc .*-Omine .*-Lmine -o $PWD/b/hsdb " <<<"$output"
}

@test "the man page is well formed, and has each verb with all its flags" {
	command -v groff >/dev/null || skip "groff is not installed"
	run -0 groff -man -ww -z "$BUILD/hsdb.1"
	[[ -z $output ]]
	groff -man -Tascii -P-cbu -rLL=500n "$BUILD/hsdb.1" >page
	for section in NAME SYNOPSIS OPTIONS COMMANDS 'EXIT STATUS' ENVIRONMENT EXAMPLES; do
		grep -x "$section" page
	done
	contains "$(<page)" "$(hsdb --version)"
	verbs | grep -x diff
	for verb in $(verbs); do
		sed -n "/^OPTIONS/,/^COMMANDS/p; /^   hsdb $verb \[/,/^ \? \? \?[^ ]/p" page |
			grep -oE -- '--[a-z-]+' | sort -u >explained
		run -0 comm -23 <(flags_of "$verb") explained
		[[ -z $output ]]
	done
}

@test "bash completes verbs, flags and their choices" {
	[[ $(bash_offers '') == "$(verbs | sort | paste -sd ' ')" ]]
	[[ $(bash_offers --db here di) == diff ]]
	for verb in $(verbs); do
		[[ $(bash_offers "$verb" --) == "$(flags_of "$verb" | paste -sd ' ')" ]]
	done
	[[ $(bash_offers diff --format '') == 'csv json text' ]]
	[[ $(bash_offers diff --format = j) == json ]]
	[[ $(bash_offers diff --format =) == 'csv json text' ]]
	[[ $(bash_offers diff -c '') == 'cycles delta delta-abs ratio wdiff:' ]]
	[[ $(bash_offers diff -s s) == 'srcline symbol' ]]
	[[ $(bash_offers diff --top '') == '' ]]
}

@test "bash completes tags from the chosen database, and paths" {
	make_databases
	[[ $(bash_offers diff '') == 'v1 v2' ]]
	[[ $(bash_offers diff --stream v1 v) == 'v1 v2' ]]
	[[ $(bash_offers ingest one.data --tag '') == 'v1 v2' ]]
	[[ $(bash_offers --db other rm '') == rel:3 ]]
	[[ $(bash_offers rm --db = other rel :) == 3 ]]
	[[ $(HSDB_DB=other bash_offers report '') == rel:3 ]]
	[[ $(bash_offers --db missing rm '' 2>&1) == '' && ! -e missing ]]
	[[ $(bash_offers diff v1 on) == one.data ]]
	[[ $(bash_offers rm on) == '' ]]
	[[ $(bash_offers list --db o) == other ]]
}

@test "zsh completes verbs, flags, choices, tags and paths" {
	command -v zsh >/dev/null || skip "zsh is not installed"
	make_databases
	zsh_completes 'hsdb di' 'hsdb diff --str' 'hsdb diff --format j' 'hsdb diff --scale=m' \
		'hsdb diff -c r' 'hsdb diff v1 v2' 'hsdb --db other rm ' 'hsdb diff --db=other r' \
		'hsdb diff v1 on' 'hsdb ingest on' >got
	diff - got <<-'EOF'
		hsdb diff
		hsdb diff --stream
		hsdb diff --format json
		hsdb diff --scale=median
		hsdb diff -c ratio
		hsdb diff v1 v2
		hsdb --db other rm rel:3
		hsdb diff --db=other rel:3
		hsdb diff v1 one.data
		hsdb ingest one.data
	EOF
}
