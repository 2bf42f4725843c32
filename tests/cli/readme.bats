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
	contains "$output" "with_tax  shop.c:$(grep -n 'price / 4' examples/shop.c | cut -d : -f 1)"
	contains "$output" "- return price + price / 4;"
	contains "$(<report.html)" with_tax
}

@test "the demo's comment changes no id, and its regression is a change" {
	needs_recorder
	run -0 "$ROOT/examples/demo" hsdb demo
	contains "$(sed -n '/hsdb explain v2 v3/,/hsdb history/p' <<<"$output")" '+ return price + price * good'
	hsdb diff v1 v2 --stream --db demo/.hsdb --format json |
		holds '[.rows[] | select(.old.hits > 2)] | length > 1 and all(.status == "same")'
	hsdb diff v2 v3 --stream --db demo/.hsdb --format json |
		holds 'any(.rows[]; .status == "changed" and any(.new.sites[]; .function == "with_tax"))'
}

# workflow NUMBER: the shell steps of that workflow of docs/ci.md.
workflow() {
	awk -v wanted="$1" '/^```yaml/ { number++ } !/^          / { inside = 0 }
		inside && number == wanted; /run: [|]$/ { inside = 1 }' "$ROOT/docs/ci.md"
}

@test "the workflows for CI fail a slower pull request, and find it in the history" {
	needs_recorder
	git init -q project && cd project
	git config user.name test && git config user.email test@example.invalid
	sed 's/: 1000000;/: 300000;/' "$ROOT/examples/shop.c" >bench.c
	git add bench.c && git commit -qm first && git tag v1.0
	# Three repeats on a real clock, perhaps a shared one, need a regression of this size.
	sed -i 's|return price + price / 4;|for (int i = 0; i < 12; i++) price += price / (good + 3); return price;|' bench.c
	git commit -qam slower
	BASE=v1.0 GITHUB_STEP_SUMMARY=summary.md run -1 bash -e <(workflow 1)
	contains "$(<summary.md)" "- return price + price / 4;"
	holds '.runs[0].results[0].locations[0].physicalLocation.artifactLocation.uri == "bench.c"' <hsdb.sarif
	rm -r .hsdb
	run -0 bash -e <(workflow 2)
	contains "$output" "with_tax"
	[[ -s history.html ]]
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
