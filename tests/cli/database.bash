# What the tests of the database share. Load it after common.

# recording N: writes N.data, in which a loop over N blocks of an unknown binary has 10 samples at
# each of its N places, and 4 branches in each sample.
recording() {
	awk -v n="$1" 'BEGIN {
		print "mmap 0x400000 0x1000000 0 /missing/program"
		for (i = 0; i < n; i++) {
			top = 4194304 + 256 * i
			printf "sample %d repeat=10 %d>%d,cycles=%d,times=4\n",
				top + 8, top + 16 + i * i % 199, top, 1 + i % 50
		}
	}' | mkperf "$1.data"
}

# ingest N TAG [OPTION...]
ingest() {
	[[ -e $1.data ]] || recording "$1"
	hsdb ingest "$1.data" --tag "${@:2}" 2>ingest.log || { cat ingest.log >&2 && return 1; }
}

# runs [OPTION...]: "TAG:RECORDINGS:SAMPLES" for each run, on one line.
runs() {
	local csv
	csv=$(hsdb list --format csv "$@") || return
	awk -F, 'NR > 1 { printf "%s%s:%s:%s", (NR > 2 ? " " : ""), $1, $2, $3 }' <<<"$csv"
}

# same ACTUAL EXPECTED
same() {
	[[ $1 == "$2" ]] || {
		printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2
		return 1
	}
}

# spoil FILE TEXT: changes a byte of every copy of TEXT.
spoil() {
	local offsets offset
	offsets=$(grep -obaF "$2" "$1" | cut -d: -f1)
	[[ $offsets ]] || return
	for offset in $offsets; do
		printf '?' | dd of="$1" bs=1 seek="$offset" conv=notrunc status=none
	done
}
