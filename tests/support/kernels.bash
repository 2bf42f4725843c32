# Edits and builds tests/programs/kernels.c. The filters read and write its text, and an edit that
# is meant to be found ends in the comment PLANTED.

kernels_source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../programs" && pwd)/kernels.c

kernels() {
	cat "$kernels_source"
}

# add_loop FUNCTION PASSES: a new loop of divisions at the function's start.
add_loop() {
	awk -v name="$1" -v passes="$2" '
		{ print }
		$0 ~ "^KERNEL " name "\\(" {
			getline
			print
			print "\tfor (uint32_t k = 0; k < " passes "; k++) state += state / divisor; /* PLANTED */"
		}'
}

# lengthen FUNCTION PASSES: its loop makes more passes.
lengthen() {
	sed "/^KERNEL $1(/,/^}/s|i < size; i++) {|i < size + $2; i++) { /* PLANTED */|"
}

# slow_down FUNCTION: each pass of its loop gains a division.
slow_down() {
	sed "/^KERNEL $1(/,/^}/s|i < size; i++) {|&\n\t\tstate += state / divisor; /* PLANTED */|"
}

# shift_lines SEED: comments at each function's start, and after about every fourth statement.
shift_lines() {
	awk -v state="$1" '
		NR == 1 { opening = state % 7 }
		{ print }
		/^[{]$/ {
			for (i = 0; i < opening; i++)
				print "\t/* preamble " i " */"
		}
		/^\t.*[;{]$/ {
			state = (state * 1103 + 12345) % 65521
			if (state % 4 == 0)
				print "\t/* remark " state " */"
		}'
}

# build_kernels DIR [FLAG...]: compiles the text on standard input into DIR/kernels.
build_kernels() {
	mkdir -p "$1" && cat >"$1/kernels.c" && ${CC:-cc} -O1 -g "${@:2}" -o "$1/kernels" "$1/kernels.c"
}

# planted_line DIR
planted_line() {
	grep -n 'PLANTED' "$1/kernels.c" | cut -d: -f1
}
