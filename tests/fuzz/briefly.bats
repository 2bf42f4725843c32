#!/usr/bin/env bats
# Each fuzz target on a fixed number of inputs from a fixed seed, so that none stops building or
# working unnoticed. `make fuzz-NAME` is the search for faults.

load ../cli/common

setup() {
	common_setup
}

write_recordings() { # FOLDER
	local form
	for form in --no-rounds --pipe --zstd --killed; do
		mkperf "$form" "$1/seed$form" <<-END
			event cycles
			comm program
			mmap 0x400000 0x1000 0 /missing/program id=0123456789abcdef
			sample 0x400010 repeat=3 0x400020>0x400008,cycles=3,times=4
			fork 101
			lost 2
			sample 0x400030 0x400040>0x400028,mispredicted
		END
	done
}

@test "every fuzz target survives 20,000 inputs" {
	local source name
	mkdir recording
	write_recordings recording
	for source in "$ROOT"/tests/fuzz/*.c; do
		name=$(basename "$source" .c)
		mkdir -p "$name"
		run -0 "$BUILD/fuzz/$name" -seed=1 -runs=20000 -timeout=25 -verbosity=0 -print_final_stats=1 \
			-artifact_prefix="$BUILD/fuzz/$name-" "$name"
		contains "$output" "number_of_executed_units: 20000"
	done
}
