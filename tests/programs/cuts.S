/*
 * One of each kind of branch, for recordings that are written by hand. It is never run. The at_
 * labels name addresses for those recordings, and are stripped from the file that hsdb reads.
 */
	.text
	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm
	.macro end name
	.size \name, . - \name
	.endm

	.type looper.cold, @function
looper.cold:
	nop
at_cold_jump:
	jmp at_after_cold
	end looper.cold

	function leaf
	nop
at_leaf_return:
	ret
	end leaf

	function tail
	nop
at_tail_jump:
	jmp leaf
	end tail

	function looper
	nop
at_head:
	nop
at_skip:
	je at_skipped
at_rare:
	nop
at_skipped:
	nop
at_to_cold:
	js looper.cold
	nop
at_after_cold:
	nop
at_back:
	jne at_head
at_looper_return:
	ret
	end looper

	function recurse
	nop
at_recurse_call:
	call recurse
	ret
	end recurse

	function stairs
	.irp step, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
at_stair\step:
	jmp 1f
	nop
1:
	.endr
at_stair15:
	jmp stairs
	end stairs

	function _start
at_call_leaf:
	call leaf
at_after_leaf:
	nop
at_call_tail:
	call tail
at_after_tail:
	nop
at_switch:
	jmp *%rax
at_case:
	nop
at_syscall:
	syscall
at_after_syscall:
	nop
at_restart:
	jmp _start
	end _start

	.section .note.GNU-stack, "", @progbits
