#!/usr/bin/env bats
# Chains and blocks in the code of other machines, and of the kernel.

load common
load paths

setup() {
	common_setup
}

# assemble COMPILER OPTION...: standard input as ./labelled, and without its at_ labels as ./program.
assemble() {
	{
		printf '%s\n' '.macro function name' '.globl \name' '.type \name, %function' '\name:' .endm
		cat
	} | "$@" -x assembler -nostdlib -Wl,--build-id,-z,noexecstack -o labelled -
	"${1%gcc}objcopy" --wildcard --strip-symbol='at_*' labelled program
}

needs_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 compiler"
}

@test "arm64: a loop through the PLT, with authenticated returns, in a file aligned to 64 KiB" {
	type aarch64-linux-gnu-gcc || skip "needs aarch64-linux-gnu-gcc"
	assemble aarch64-linux-gnu-gcc -march=armv8.3-a -shared -Wl,-z,max-page-size=65536,-z,now <<-END
		function leaf
		paciasp
		ldadd x0, x1, [x2]
		at_return: retaa
		function looper
		at_call: bl leaf
		at_after: cbz x0, at_out
		subs x0, x0, 1
		at_back: b.ne at_call
		at_out: ret
	END
	stub=0x$(aarch64-linux-gnu-objdump -d labelled | awk '/<leaf@plt>:/ { print $1 }')
	pass=("at_call>labelled:$stub" "labelled:$stub+12>leaf" 'at_return>at_after' 'at_back>at_call')
	mkperf run.data <<-END
		arch aarch64
		elf labelled as=$PWD/program
		sample leaf $(newest_first 'at_back>at_call' "${pass[@]}" "${pass[@]::2}")
	END
	diff <(paths run.data) <(labelled_paths labelled 'at_after at_back' \
		'at_call at_call leaf@plt+0 leaf@plt+12 leaf at_return')
	hsdb report run.data --blocks --format json | holds '
		[.blocks[] | [.symbol, .instructions, .basic_blocks]] | sort ==
		[["leaf", 3, 1], ["leaf@plt", 4, 1], ["looper", 1, 1], ["looper", 3, 2]]'
}

@test "i386: a call for the program counter, and one that a text relocation fills in" {
	needs_x86
	assemble gcc -m32 -shared -Wl,-z,notext <<-END
		function leaf
		inc %eax
		at_return: ret
		function looper
		at_pc: call at_next
		at_next: pop %ebx
		at_call: call leaf
		at_after: dec %ecx
		at_back: loop at_pc
	END
	mkperf run.data <<-END
		arch i686
		elf labelled as=$PWD/program id=none
		sample at_pc $(newest_first 'at_back>at_pc' 'at_pc>at_next' 'at_call>leaf' 'at_return>at_after' 'at_back>at_pc')
	END
	diff <(paths run.data) <(labelled_paths labelled 'at_after at_back' 'at_pc at_pc at_next at_call leaf at_return')
	hsdb report run.data --blocks --format json | holds '[.blocks[].instructions] | sort == [1, 2, 2, 2]'
}

@test "a system call runs through a kernel whose thunks were patched out at boot" {
	needs_x86
	assemble gcc -static <<-END
		function _start
		nop
		at_syscall: syscall
		at_resume: jmp _start
	END
	mv labelled user.labelled && mv program user
	assemble gcc -static -Wl,-e,_text,-Ttext=0x1000000 <<-END
		function _text
		nop
		function handler
		nop
		at_return: jmp __x86_return_thunk
		function entry
		swapgs
		at_call: call __x86_indirect_thunk_rax
		at_after: swapgs
		at_sysret: sysretq
		function __x86_indirect_thunk_rax
		jmp *%rax
		function __x86_return_thunk
		ret
	END
	# Another process maps the kernel's file, only so that mkperf knows its labels.
	for start in 0xffffffff81000000 0xffffffff9a000000; do
		mkperf run.data <<-END
			task 7
			elf labelled base=$(printf 0x%x $((start - 0x1000000)))
			task 100
			elf user.labelled as=$PWD/user
			kernel $start 0x1000
			sample _start $(newest_first 'at_resume>_start' 'at_syscall>entry' 'at_call>handler' \
				'at_return>at_after' 'at_sysret>at_resume' 'at_resume>_start')
		END
		diff <(paths run.data --vmlinux program) <({
			labelled_paths user.labelled '_start at_syscall' 'at_resume at_resume'
			labelled_paths labelled 'entry at_call handler at_return' 'at_after at_sysret'
		} | LC_ALL=C sort)
	done
}

# Two functions, each a loop around one instruction that leaves user code or seems to.
assemble_arm64_loops() {
	type aarch64-linux-gnu-gcc || skip "needs aarch64-linux-gnu-gcc"
	assemble aarch64-linux-gnu-gcc -static -Wl,-e,caller <<-END
		function caller
		nop
		at_svc: svc 0
		at_resume: subs x0, x0, 1
		at_again: b.ne caller
		function fence
		nop
		at_isb: isb
		at_next: subs x0, x0, 1
		at_back: b.ne fence
	END
}

# record_passes EVENT IP ENTRY...: ten samples, each of three passes through these entries.
record_passes() {
	mkperf run.data <<-END
		event $1
		arch ${ARCH:-x86_64}
		elf labelled as=$PWD/program id=none
		sample $2 repeat=10 $(newest_first "${@:3}" "${@:3}" "${@:3}")
	END
}

@test "user branches give one chain at a system call, whatever entries the kernel leaves" {
	needs_x86
	assemble gcc -static <<-END
		function _start
		nop
		at_syscall: syscall
		at_resume: dec %edx
		at_back: jne _start
	END
	# None; the return, without and with its type; both ways; an interrupt's return.
	local kernel=0xffffffff81000130
	for entries in '' "$kernel>at_resume" "$kernel>at_resume,type=8" \
		"at_syscall>$kernel $kernel>at_resume" "$kernel>at_back,type=11"; do
		read -ra left <<<"$entries"
		record_passes 'cycles branches=9' _start "${left[@]}" 'at_back>_start,cycles=7'
		diff <(paths run.data) <(labelled_paths labelled '_start at_back')
		hsdb report run.data --format json | holds '.unchained == 0 and .chains[0].cycles == 7'
	done
}

@test "BRBE: a system call comes from its return address, and is cut at the svc" {
	assemble_arm64_loops
	local ARCH=aarch64 vector=0xffff800080011400 eret=0xffff800080011440
	for type in 7 0; do
		record_passes cycles caller "at_resume>$vector,type=$type" "$eret>at_resume,type=11" \
			'at_again>caller'
		contains "$(paths run.data)" "$(labelled_paths labelled 'caller at_svc')"
	done
	record_passes 'cycles branches=9' caller 'at_resume>0,type=7' '0>at_resume,type=11' 'at_again>caller'
	diff <(paths run.data) <(labelled_paths labelled 'caller at_again')
}

@test "BRBE: an isb gives the same chain and cycles whether or not the core records it" {
	assemble_arm64_loops
	local ARCH=aarch64
	for entries in 'at_back>fence,cycles=30' 'at_isb>at_next,type=2,cycles=25 at_back>fence,cycles=5'; do
		read -ra pass <<<"$entries"
		record_passes cycles fence "${pass[@]}"
		diff <(paths run.data) <(labelled_paths labelled 'fence at_back')
		hsdb report run.data --format json | holds '.chains[0].cycles == 30'
	done
}

@test "SPE: a branch that was not taken is left out, wherever it is said to lead" {
	needs_x86
	assemble gcc -static <<-END
		function _start
		at_test: je at_out
		at_next: dec %edx
		at_back: jne _start
		at_out: jmp _start
	END
	for target in at_next at_out 0; do
		# The first sample makes the taken branch known.
		mkperf run.data <<-END
			elf labelled as=$PWD/program id=none
			sample at_out at_test>at_out at_back>_start
			sample _start repeat=20 at_back>_start at_test>$target,flags=0x200000000 at_back>_start
		END
		diff <(paths run.data) <(labelled_paths labelled '_start at_back')
	done
}

@test "APX: a loop with the upper registers has a chain" {
	needs_x86
	assemble gcc -static <<-END
		function _start
		.byte 0xd5, 0x58, 0x01, 0xc8
		.byte 0x62, 0xf4, 0xfc, 0x18, 0x01, 0xc8
		at_back: jne _start
	END
	record_passes cycles _start 'at_back>_start'
	diff <(paths run.data) <(labelled_paths labelled '_start at_back')
	hsdb report run.data --blocks --format json | holds '[.blocks[].instructions] == [3]'
}
