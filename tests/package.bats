#!/usr/bin/env bats
# Builds the Debian package from a fresh clone of the last commit, deletes the clone, and uses what
# the package holds as an ordinary user. It builds everything anew, so `make test-package` runs it.

bats_require_minimum_version 1.5.0

setup_file() {
	command -v dpkg-shlibdeps >/dev/null || return 0
	# Not in bats' own folder, which another user cannot enter.
	WORK=$(mktemp -d /tmp/hsdb-package.XXXXXX)
	export WORK
	chmod 755 "$WORK"
	unset MAKEFLAGS MAKELEVEL BUILD HSDB_DB
	git clone -q "file://$(realpath "$BATS_TEST_DIRNAME/..")" "$WORK/clone"
	make -s -C "$WORK/clone" -j"$(nproc)" deb CFLAGS=-O0
	mv "$WORK"/clone/build/hsdb_*.deb "$WORK/hsdb.deb"
	rm -rf "$WORK/clone"
	dpkg-deb --extract "$WORK/hsdb.deb" "$WORK/root"
}

teardown_file() {
	[[ -z ${WORK-} ]] || rm -rf "$WORK"
}

setup() {
	[[ ${WORK-} ]] || skip "dpkg-dev is not installed"
}

hsdb() {
	local user=()
	((EUID != 0)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${user[@]}" env -i HOME="$PWD" PATH=/usr/bin:/bin "$WORK/root/usr/bin/hsdb" "$@"
}

@test "the package holds the program, its manual and its completions, all root's" {
	run -0 dpkg-deb --contents "$WORK/hsdb.deb"
	grep -E '^-rwxr-xr-x root/root .* \./usr/bin/hsdb$' <<<"$output"
	for file in man/man1/hsdb.1.gz bash-completion/completions/hsdb zsh/vendor-completions/_hsdb \
		doc/hsdb/docs/install.md; do
		grep -E "^-rw-r--r-- root/root .* \./usr/share/$file\$" <<<"$output"
	done
	[[ $(hsdb --version) == "hsdb $(dpkg-deb --field "$WORK/hsdb.deb" Version)" ]]
}

@test "it depends on the package of every library that the program loads" {
	local depends needed library owner
	depends=$(dpkg-deb --field "$WORK/hsdb.deb" Depends)
	needed=$(readelf -d "$WORK/root/usr/bin/hsdb" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
	[[ $needed == *liblmdb* ]]
	for library in $needed; do
		owner=$(dpkg --search "*/$(uname -m)-linux-gnu/$library" | sed -n '1s/:.*//p')
		[[ $owner && ", $depends " == *", $owner"[\ ,]* ]]
	done
}

@test "its copyright file has a licence for every library that the program links" {
	local library
	for library in libiberty $(readelf -d "$WORK/root/usr/bin/hsdb" | sed -n 's/.*(NEEDED).*\[\(lib[^.]*\).*/\1/p'); do
		grep -E "^  $library +[A-Z]" "$WORK/root/usr/share/doc/hsdb/copyright"
	done
	grep -qx 'Upstream-Name: libiberty' "$WORK/root/usr/share/doc/hsdb/copyright"
}

@test "an ordinary user records, ingests, diffs and follows a chain" {
	[[ $(uname -m) == x86_64 ]] || skip "the software recorder needs x86-64"
	mkdir -m 777 "$WORK/home"
	cd "$WORK/home"
	cat >spin.c <<-'EOF'
		#include <time.h>
		int main(void)
		{
			while (clock() < CLOCKS_PER_SEC / 5)
				for (volatile int i = 0; i < 1000000; i++)
					continue;
		}
	EOF
	cc -O1 -g -o spin spin.c
	chmod a+rX spin spin.c
	for tag in v1 v2; do
		hsdb record --software -o $tag.data -- ./spin
		hsdb ingest $tag.data --tag $tag
	done
	rm spin spin.c v1.data v2.data

	run -0 hsdb diff v1 v2 --stream
	[[ $output == *"hot chain pair 1: "*"main spin.c:5"* ]]
	id=$(hsdb diff v1 v2 --stream --format json | jq -r '.rows | max_by(.old.hits).old.id')
	hsdb history "$id" --format json | jq -e '[.runs[] | select(.hits > 0).tag] == ["v1", "v2"]'
}
