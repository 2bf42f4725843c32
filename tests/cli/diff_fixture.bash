# Two releases of a program whose every loop, sample and cycle is written out below.
#
#             old: samples, cycles       new: samples, cycles
#   steady    400   4 + 6                400   4 + 6       a blank line came into it
#   slow      300  10 + 15               600  35 + 15
#   edited    200   5 + 5                300   5 + 10      a line inside its second block changed
#   retired    98   7
#   rare        2  32
#   fresh                                300   2 + 3
#            1000                       1600
#
# A stack holds two passes of a loop of two blocks, or four of a loop of one. So the cycles of all
# stacks are 30000 and 80000. Every sample falls in a loop's first block.

# Blocks from offset 0 to 1 and from 4 to 7. With the function on line L, they run from line L+2 to
# L+3 and from L+4 to L+6.
two_block_loop() { # NAME ONE-BYTE-INSTRUCTION TWO-BYTE-INSTRUCTION
	printf '%s\n' "void $1(void)" '{' "asm(\"$2\");" 'asm("jmp .+3; nop");' "asm(\"$2\");" \
		"asm(\"$3\");" 'asm("jne .-7");' '}' ''
}

# A block from offset 0 to 1, on the lines L+2 and L+3.
one_block_loop() { # NAME ONE-BYTE-INSTRUCTION
	printf '%s\n' "void $1(void)" '{' "asm(\"$2\");" 'asm("jo .-1");' '}' ''
}

# The first block takes SPREAD cycles more in one pass, and as many fewer in the other.
two_block_samples() { # NAME SAMPLES FIRST-CYCLES SECOND-CYCLES [SPREAD]
	local back="$1+7>$1,predicted" over="$1+1>$1+4,predicted" spread=${5:-0}
	echo "sample $1 repeat=$2 $back,cycles=$4 $over,cycles=$(($3 + spread))" \
		"$back,cycles=$4 $over,cycles=$(($3 - spread)) $back"
}

one_block_samples() { # NAME SAMPLES CYCLES
	echo "sample $1 repeat=$2 $1+1>$1,predicted,cycles=$3,times=4 $1+1>$1,predicted"
}

# Leaves old/ and new/, each with loops.c, the program, its script for mkperf, and its recording.
make_releases() {
	mkdir old new
	{
		two_block_loop steady nop pause # line 1
		two_block_loop slow clc pause   # 10
		two_block_loop edited stc pause # 19
		one_block_loop retired cmc      # 28
		one_block_loop rare cld         # 34
	} >old/loops.c
	{
		two_block_loop steady nop pause | sed 2G      # line 1
		two_block_loop slow clc pause                 # 11
		two_block_loop edited stc 'xor %eax, %eax'    # 20
		two_block_loop fresh cwtl 'test %ecx, %ecx'   # 29
	} >new/loops.c
	{
		two_block_samples steady 400 4 6 2
		two_block_samples slow 300 10 15
		two_block_samples edited 200 5 5
		one_block_samples retired 98 7
		one_block_samples rare 2 32
	} >old/script
	{
		two_block_samples steady 400 4 6 2
		two_block_samples slow 600 35 15
		two_block_samples edited 300 5 10
		two_block_samples fresh 300 2 3
	} >new/script
	for release in old new; do
		echo 'int main(void) { return 0; }' >>$release/loops.c
		(cd $release && gcc -O1 -g -fcf-protection=none -fomit-frame-pointer -o loops loops.c)
		sed -i "1i elf $PWD/$release/loops" $release/script
		mkperf $release/run.data <$release/script
	done
}

# Runs hsdb diff, and prints its output with single spaces, so that tests need not count them.
diff_text() {
	hsdb diff "$@" >diff.txt && sed -E 's/ +/ /g; s/^ //' diff.txt
}

# has_line TEXT LINE
has_line() {
	grep -qxF -- "$2" <<<"$1" || {
		printf 'expected the line: %s\nin: %s\n' "$2" "$1" >&2
		return 1
	}
}
