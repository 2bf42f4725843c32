# Compares hsdb's inline stacks with llvm-symbolizer's. It needs tests/tools/symbolize on PATH.

SITES_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
SITES_PROGRAMS=$SITES_DIR/../programs/sites

# llvm_tool NAME: the path of one of LLVM's programs.
llvm_tool() {
	command -v "$1-19" || command -v "$1"
}

# code_addresses FILE STEP [OTHER]: every STEP-th address in the file's sized function symbols, in
# the order of their names. With OTHER, only of those that it has too.
code_addresses() {
	awk -v step="$2" 'NR == FNR { wanted[$4]; next }
		NF == 4 && $3 ~ /^[tTwW]$/ && $4 in wanted {
			for (at = 0; at < $2 + 0; at += step) printf "%x\n", $1 + at }' \
		<(nm -S --defined-only "${3:-$1}") <(nm -S -t d --defined-only "$1")
}

# llvm_sites FILE: what `symbolize sites` prints, but from llvm-symbolizer and without the symbol.
# It gets no symbol table, or it would name the outermost frame by that.
llvm_sites() {
	# Binutils know one architecture, and LLVM refuses a static link by bfd.
	{ objcopy --only-keep-debug "$1" "$1.dwarf" 2>/dev/null ||
		"$(llvm_tool llvm-objcopy)" --only-keep-debug "$1" "$1.dwarf"; } &&
		"$(llvm_tool llvm-objcopy)" --strip-all --keep-section='.debug_*' "$1.dwarf" &&
		sed 's/^/0x/' | DEBUGINFOD_URLS='' "$(llvm_tool llvm-symbolizer)" --no-debuginfod \
		--verbose --addresses --no-demangle --obj="$1.dwarf" | awk '
		function base(path) { sub(/.*\//, "", path); return path }
		/^0x/ { printf "%s\t-", substr($0, 3); next }
		/^$/ { print ""; next }
		/^[^ ]/ { name = $0; start = 0; start_file = ""; next }
		/^  Filename: / { file = substr($0, 13) }
		/^  Function start filename: / { start_file = substr($0, 28) }
		/^  Function start line: / { start = $4 }
		/^  Line: / && file != "??" {
			printf "\t%s\t%s\t%d\t%d", name, file, $2, base(file) == base(start_file) ? start : 0 }'
}

# compare_sites FILE ADDRESSES [REFERENCE [ITS-ADDRESSES]]: prints the counts "ADDRESSES WITH-LINES
# INLINED LINE-0 DIFFERENT", and on stderr the first differences. llvm-symbolizer reads REFERENCE.
compare_sites() {
	local filter=cat
	# hsdb alone numbers g++'s lambdas.
	symbolize sites "$1" <"$2" >"$2.ours" && sed -i -E 's/(\toperator\(\)[^\t]*)#[0-9]+\t/\1\t/g' "$2.ours" &&
		llvm_sites "${3:-$1}" <"${4:-$2}" >"$2.llvm" || return
	# Rust's v0 names are equal only when demangled, since hsdb drops their hashes.
	if grep -q $'\t_R[NIXYM]' "$2.ours"; then
		filter=$(llvm_tool llvm-cxxfilt)
	fi
	awk -F '\t' -f "$SITES_DIR/sites.awk" -v other=<("$filter" <"$2.llvm") <("$filter" <"$2.ours")
}

# build_sites OUTPUT COMPILER FLAG...: builds the C or the C++ program of tests/programs/sites.
build_sites() {
	local sources=("$SITES_PROGRAMS"/{main,work}.c)
	[[ $2 != *++ ]] || sources=("$SITES_PROGRAMS"/shapes.cc)
	mkdir -p "$1.objects" && (cd "$1.objects" && "$2" -O2 -g -w "${@:3}" -c "${sources[@]}") &&
		"$2" -O2 -g "${@:3}" -o "$1" "$1.objects"/*.o
}

# compare_collected OUTPUT COMPILER FLAG...: builds with --gc-sections, and prints compare_sites'
# counts. llvm-symbolizer takes removed functions for live ones, so it reads a link that keeps them.
compare_collected() {
	build_sites "$1.whole" "${@:2}" -ffunction-sections &&
		"${@:2}" -Wl,--gc-sections -o "$1" "$1.whole.objects"/*.o &&
		code_addresses "$1" 1 "$1.whole" >"$1.addresses" &&
		code_addresses "$1.whole" 1 "$1" >"$1.whole.addresses" &&
		compare_sites "$1" "$1.addresses" "$1.whole" "$1.whole.addresses"
}
