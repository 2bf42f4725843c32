# 20 hosts that record 10 releases of a program of 12 loops, f1 to f12. Every release shifts the
# lines. In v6 a line of f3 is edited, and its pass goes from 10 to 30 cycles. v8 renames f5 to g5.
# Host 1 misses v6, host 19 leaves after v7, and host 20 joins at v5.

# The zone of hosts 1 to 5.
ZONE=$'it\'s\\\t"é"\\x27\'); DROP TABLE hsdb.costs; -- {by:String} & $(false)'

function_name() { # RELEASE NUMBER
	if (($1 >= 8 && $2 == 5)); then echo g5; else echo "f$2"; fi
}

# samples HOST RELEASE NUMBER: sets `count`.
samples() {
	count=$((30 + $3 + $1 + ($1 * 7 + $2 * $3) % 3))
	((count *= $2 >= 6 && $3 == 3 ? 3 : 1))
}

has_release() { # HOST RELEASE
	! (($1 == 1 && $2 == 6 || $1 == 19 && $2 > 7 || $1 == 20 && $2 < 5))
}

build_release() {
	local number second firsts=(nop clc stc cmc cld cwtl cltd lahf sahf std 'push %rax' 'pop %rax')
	mkdir "v$1"
	for number in {1..12}; do
		second=pause
		(($1 < 6 || number != 3)) || second="xor %eax, %eax # it's \\\\ ');"
		two_block_loop "$(function_name "$1" "$number")" "${firsts[number - 1]}" "$second" |
			awk -v shift="$1" '{ print } NR == 2 { while (shift--) print "" }'
	done >"v$1/loops.c"
	echo 'int main(void) { return 0; }' >>"v$1/loops.c"
	(cd "v$1" && gcc -O1 -g -fcf-protection=none -fomit-frame-pointer -o loops loops.c)
}

# Leaves a database for each host, and all of them in `merged`.
make_hosts() {
	local release host number count names meta
	for release in {1..10}; do
		build_release "$release"
		names=('' f{1..4} "$(function_name "$release" 5)" f{6..12})
		for host in {1..20}; do
			has_release "$host" "$release" || continue
			{
				printf '%s\n' "host h$host" "elf $PWD/v$release/loops"
				for number in {1..12}; do
					samples "$host" "$release" "$number"
					two_block_samples "${names[number]}" "$count" 4 $((release >= 6 && number == 3 ? 26 : 6))
				done
			} | mkperf run.data
			meta=(--meta zone=plain)
			((host > 5)) || meta=(--meta "zone=$ZONE" --meta "host=h$host")
			hsdb ingest run.data --db "host$host" --tag "v$release" "${meta[@]}" 2>log >&2 ||
				{ cat log >&2 && return 1; }
		done
	done
	hsdb merge host{2..20} host1 --append --db merged >/dev/null
}
