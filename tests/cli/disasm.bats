#!/usr/bin/env bats
# The decoder against objdump and against uncached capstone, on this machine's own C libraries.

load common

setup() {
	common_setup
}

# agrees ISA OBJDUMP FILE
agrees() {
	command -v "$2" >/dev/null || skip "needs $2"
	[[ -f $3 ]] || skip "needs $3"
	"$2" -d -w -z -j .text "$3" >listing
	run -0 cmpdisasm "$1" <listing
	contains "$output" ' 0 unlike objdump, 0 unlike capstone'
	((${output%% *} > 20000))
}

@test "x86-64: libc, with its AVX-512 string functions" {
	[[ $(uname -m) == x86_64 ]] || skip 'needs x86-64'
	agrees x86-64 objdump "$(cc -print-file-name=libc.so.6)"
}

@test "i386: libm" {
	agrees i386 objdump /usr/lib32/libm.so.6
}

@test "arm64: the dynamic loader" {
	agrees arm64 aarch64-linux-gnu-objdump /usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1
}

@test "APX: each form that llvm assembles has llvm's length and kind" {
	command -v llvm-mc-19 >/dev/null || skip 'needs llvm-19'
	llvm-mc-19 -triple x86_64 -filetype obj -o apx.o "$ROOT/tests/programs/apx.s"
	llvm-objdump-19 -d apx.o | sed -nE 's/^ *([0-9a-f]+): ([0-9a-f ]*[0-9a-f]) *\t([^\t]*)\t?/\1:\t\2 \t\3 /p' |
		sed -E 's/\t(call|jmp)q /\t\1 /' >listing
	run cmpdisasm x86-64 <listing
	contains "$output" "$(wc -l <listing) instructions, 0 unlike objdump"
	(($(wc -l <listing) > 200))
}

@test "the comparison notices a wrong length, kind or target" {
	run -1 cmpdisasm x86-64 <<<$'10:\t90 90 \tnop\n12:\tc3 \tnop\n13:\teb 00 \tjmp 16 <f>'
	contains "$output" '3 instructions, 3 unlike objdump'
}
