#!/usr/bin/env bats
# The README's commands and links, and the demo.

load common

setup() {
	common_setup
}

needs_recorder() {
	[[ $(uname -m) == x86_64 ]] || skip "the software recorder needs x86-64"
	killat 999 true || skip "ptrace is not allowed here"
}

@test "the README's commands run, and find the edited line" {
	needs_recorder
	ln -s "$ROOT/examples" examples
	awk '/^```/ {inside = ($0 == "```sh"); next} inside' "$ROOT/README.md" >commands
	run -0 bash -e commands
	contains "$(sed -n '/changed source/,/old perf data only/p' <<<"$output")" \
		"* old shop.c:$(grep -n 'price / 4' examples/shop.c | cut -d : -f 1)"
	contains "$(<report.html)" with_tax
}

@test "the demo's comment changes no id, and its regression is a change" {
	needs_recorder
	run -0 "$ROOT/examples/demo" hsdb demo
	contains "$output" 'hsdb history'
	hsdb diff v1 v2 --stream --db demo/.hsdb --format json |
		holds '[.rows[] | select(.old.hits > 2)] | length > 1 and all(.status == "same")'
	hsdb diff v2 v3 --stream --db demo/.hsdb --format json |
		holds 'any(.rows[]; .status == "changed" and any(.new.sites[]; .function == "with_tax"))'
}

@test "every link in the manual leads to a file, and the README names every page" {
	local page link
	for page in "$ROOT/README.md" "$ROOT"/docs/*.md "$ROOT"/docs/*/*.md; do
		while read -r link; do
			[[ -e ${page%/*}/$link ]] || contains "$page" "a working link to $link"
		done < <(grep -oE '\]\([a-z./-]+\.(md|png)' "$page" | cut -c 3-)
	done
	for page in "$ROOT"/docs/*.md; do
		contains "$(<"$ROOT/README.md")" "(docs/${page##*/})"
	done
}
