#!/usr/bin/env bats
# The suite's stand-in for branch hardware keeps to its stated model.

load common

setup() {
	[[ $(uname -m) == x86_64 ]] || skip 'needs x86-64'
	common_setup
	cat >loop.s <<-'EOF'
		.globl main
		.type main, @function
		.type divide, @function
		main: mov $10, %ecx
		1: call divide
		dec %ecx
		jnz 1b
		ret
		.size main, . - main
		divide: xor %edx, %edx
		div %ecx
		ret
		.size divide, . - divide
		.section .note.GNU-stack, "", @progbits
	EOF
	cc -o loop loop.s
}

@test "the truth counts instructions, divisions and misses" {
	tracesim -g truth ./loop
	# main has 32 instructions, and its loop is mispredicted twice at first and once at the end.
	local sums
	sums=$(awk '{ cycles[$2] += $5 } END { print cycles["main"], cycles["divide"] }' truth)
	[[ $sums == "$((32 + 3 * 14)) $((10 * (3 + 24)))" ]]
}

@test "samples follow the truth, and the seed" {
	tracesim -P -n 5000 -G truth -o a.data ./loop
	hsdb report a.data --functions --format json |
		holds '.functions[0] | .symbol == "divide" and (.hits | near(100 * 270 / 302; 2))'
	grep -qP '^divide\t89\.4' truth
	tracesim -P -n 5000 -o b.data ./loop
	tracesim -P -n 5000 -s 2 -o c.data ./loop
	[[ $(hsdb report a.data --blocks --format csv) == "$(hsdb report b.data --blocks --format csv)" ]]
	[[ $(hsdb report a.data --blocks --format csv) != "$(hsdb report c.data --blocks --format csv)" ]]
}
