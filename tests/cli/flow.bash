# A recording of tests/programs/flow.s whose figures can be worked out by hand.

# build_flow [SED-SCRIPT]: makes ./flow from an edited copy of the source, and ./labels.
build_flow() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
	sed "${1:-}" "$ROOT/tests/programs/flow.s" >flow.s
	cc -g -nostdlib -static -no-pie -Wl,-e,main,--build-id -o flow flow.s
	nm flow >labels
	objcopy --wildcard --strip-symbol 'at_*' flow
}

# address LABEL, line LABEL: as the linker and the source have them.
address() {
	printf '0x%x' "0x$(awk -v name="$1" '$3 == name { print $1 }' labels)"
}

line() {
	grep -n "^$1:" flow.s | cut -d: -f1
}

# record_flow FILE [EVENT-LINE]: mkperf, with addresses for the @labels of the script.
record_flow() {
	local edits
	edits=$(awk '$3 ~ /^[a-z_0-9]+$/ { printf "s/@%s\\b/0x%s/g;", $3, $1 }' labels)
	{ printf '%s\nelf %s\n' "${2:-}" "$PWD/flow" && sed "$edits"; } | mkperf "$1"
}

# loop_script [ODD EVEN EXIT [HELPER-CYCLES]]: that many samples of three stacks. By default:
#
#   range           count  cycles  instructions  basic blocks   chain     ranges          hits
#   top..odd          120       3             3             1   odd       top join helper   60
#   join..call        130       2             2             1   even      top helper        30
#   helper..return    100      10             2             1   exit      back..again       10
#   back..latch       180       1             2             1   latch     back..latch        0
#   top..call          60       4             6             3   entry     main join helper   0
#   main..odd          10       3             4             2
#   back..again        10       5             4             2
#
# The 710 entries, each stack's oldest included, have 3120 cycles.
loop_script() {
	local call=@at_call\>@helper odd=@at_odd\>@at_join,cycles=3
	local return=@at_return\>@at_back,cycles=${4:-10},predicted
	local latch="@at_latch>@at_top,cycles=1,predicted $return"
	cat <<-END
		sample @helper repeat=${1:-60} $call,cycles=2 $odd,predicted $latch $call,cycles=2 $odd,mispredicted $latch
		sample @helper repeat=${2:-30} $call,cycles=4 $latch $call,cycles=4 $latch
		sample @at_exit repeat=${3:-10} $return $call,cycles=2 $odd,predicted @at_again>@main,cycles=5 $return
	END
}
