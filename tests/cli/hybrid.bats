#!/usr/bin/env bats
# Hybrid processors, where perf records one event for each kind of core, and saturated cycles.

load common

setup() {
	[[ $(uname -m) == x86_64 ]] || skip 'the fixture is x86-64 assembly'
	common_setup
	for name in a b c d work; do
		echo ".globl $name; .type $name, @function; $name: nop; jne $name; ret; .size $name, 4"
	done | cc -x assembler -nostdlib -static -Wl,-e,a,--build-id,-z,noexecstack -o loops -
}

# passes FUNCTION SAMPLES [CYCLES]
passes() {
	(($2 == 0)) || echo "sample $1 repeat=$2 $1+1>$1,cycles=${3:-10},times=8"
}

# store TAG BIG SMALL: work() has these samples on each kind of core. The others have 4,000 and 500.
store() {
	{
		printf '%s\n' 'event cpu_atom/cycles/P' 'event cpu_core/cycles/P' 'elf loops'
		for name in a b c d; do passes $name 500; done
		passes work "$3"
		echo 'use cpu_core/cycles/P'
		for name in a b c d; do passes $name 4000; done
		passes work "$2"
	} | mkperf "$1.data"
	hsdb ingest "$1.data" --tag "$1" 2>/dev/null
}

@test "every view is the sum of both kinds of core, unless -e names one" {
	store run 2000 3000
	for name in run run.data; do
		hsdb report $name --functions --format json | holds '.event == "cycles:P" and
			.samples == 23000 and (.functions[0] | .symbol == "work" and .samples == 5000)'
	done
	hsdb report run --format json | holds '(.chains | length) == 5 and .unchained == 0 and
		(.chains[0] | .count == 7 * 5000 and (.hits | near(100 * 5 / 23; 0.01)))'
	hsdb report run --blocks --format json | holds '[.blocks[].count] | max == 7 * 5000'
	hsdb report run -e cycles --functions --format json | holds '.samples == 23000'
	hsdb report run -e cpu_atom/cycles/ --functions --format json |
		holds '.event == "cpu_atom/cycles/P" and .samples == 5000'
}

@test "cycles that stop at 65,535 say neither how often code ran nor why it grew" {
	# work() takes twice the time in each second run, by cycles that the counter can hold or not.
	for each in short:10000:1000 short-slower:20000:2000 long:65535:1000 long-slower:65535:2000; do
		IFS=: read -r tag cycles samples <<<"$each"
		{
			echo 'elf loops'
			for name in a b c d; do passes $name 1000; done
			passes work "$samples" "$cycles"
		} | mkperf run.data
		hsdb ingest run.data --tag "$tag" 2>/dev/null
	done
	local work='.rows[] | select(.new.sites[0].function == "work")'
	hsdb diff short short-slower --stream --format json |
		holds "$work"' | .verdict == "slower" and .new.executions == 100'
	hsdb diff long long-slower --stream --format json |
		holds "$work"' | .verdict == "hotter" and .new.executions == null'
	contains "$(hsdb report long)" 'cycles: at least 65535,'
}

@test "check passes work that moves between kinds of core, and fails what grows on either" {
	store base 2000 3000
	store moved 4500 500
	store pinned 5000 0
	store small 2000 8000
	store big 7000 3000
	for pair in 'base moved' 'moved base' 'base pinned' 'pinned base' 'small big'; do
		read -ra tags <<<"$pair"
		run -0 hsdb check "${tags[@]}"
	done
	for tag in small big; do
		run -1 hsdb check base $tag
		contains "$output" work
	done
	hsdb explain base moved --format json | holds '.findings == []'
	hsdb explain base small --format json |
		holds '[.findings[].function] == ["work"] and (.findings[0].growth | near(100 * 5 / 23; 0.1))'
	run -0 hsdb diff base moved
	[[ $output != *cpu_atom* && $output != *cpu_core* ]]
}

@test "history, html and export take the sum too" {
	store base 2000 3000
	store moved 4500 500
	store pinned 5000 0
	store small 2000 8000
	hsdb history --symbol work --format json |
		holds '.event == "cycles:P" and [.runs[].samples] == [5000, 5000, 5000, 10000]'
	id=$(hsdb report base --format json | jq -r '.chains[0].id')
	hsdb history "$id" --format json | holds '[.runs[].hits | round] == [22, 22, 22, 36]'
	hsdb show "$id" --format json | holds '.event == "cycles:P"'
	hsdb html -o page.html
	run -1 grep 'cpu_core\|cpu_atom' page.html
	diff <(hsdb diff --stream base moved small --format json | jq -e .rows) \
		<(hsdb diff --stream {base,moved,small}.data --format json | jq -e .rows)
	hsdb export small --to folded -o folded
	[[ $(grep work folded) == *' 10000000' ]]
}

@test "callers, histories and branch counts add up over the kinds of core" {
	echo '.globl top; .type top, @function; top: call leaf; back: jmp top; .size top, 7
		.type leaf, @function; leaf: ret; .size leaf, 1' |
		cc -x assembler -nostdlib -static -Wl,-e,top,--build-id,-z,noexecstack -o labelled -
	objcopy --strip-symbol=back labelled calls
	local sample='callers=back top>leaf back>top leaf>back top>leaf'
	mkperf hybrid.data <<-END
		event cpu_atom/cycles/ callchain
		event cpu_core/cycles/ callchain
		elf labelled as=$PWD/calls
		sample leaf repeat=30 $sample
		use cpu_core/cycles/
		sample back repeat=20 leaf>back top>leaf
		sample leaf repeat=50 $sample
	END
	mkperf plain.data <<-END
		event cycles callchain
		elf labelled as=$PWD/calls
		sample leaf repeat=80 $sample
		sample back repeat=20 leaf>back top>leaf
	END
	for view in --callers --branch-history --blocks; do
		hsdb report hybrid.data $view --format json >hybrid.json
		hsdb report plain.data $view --format json >plain.json
		diff <(sed s/hybrid/plain/ hybrid.json) plain.json
	done
	hsdb export hybrid.data --to bolt -o hybrid.fdata
	hsdb export plain.data --to bolt -o plain.fdata
	cmp hybrid.fdata plain.fdata
	hsdb export hybrid.data --to folded -o folded
	grep -x '.*top;leaf 80000' folded
}
