/*
 * Ways in which a caller can be hidden, for recordings that are written by hand. It is never run.
 * With -DLIBRARY it is the shared library. A call is at the label at_NAME, and returns to
 * at_after_NAME. Those labels are stripped from the files that hsdb reads.
 */
	.text
	.macro function name, type=function
	.globl \name
	.type \name, @\type
\name:
	.cfi_startproc
	.endm
	.macro framed name
	function \name
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	.endm
	.macro end name
	ret
	.cfi_endproc
	.size \name, . - \name
	.endm
	/* The padding keeps each call's samples away from the others. */
	.macro calls label, target
	.nops 32
at_\label:
	call \target
at_after_\label:
	.nops 32
	.endm

#ifdef LIBRARY
	function measure, gnu_indirect_function
	lea measure_quickly(%rip), %rax
	end measure

	.hidden measure_quickly, search
	function measure_quickly
	end measure_quickly

	function allocate
	calls search, search
	end allocate

	function search
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
at_searching:
	nop
	end search

	function copy
	end copy
#else
	framed _start
	calls once, once
	calls twice, twice
	calls tail, tail
	calls linked, linked
	calls pointer, *%rax
	end _start

	function leaf
at_leaf_return:
	end leaf

	framed solid
at_in_solid:
	nop
	end solid

	framed once
	calls once_leaf, leaf
	calls once_solid, solid
	calls once_allocate, allocate@PLT
	end once

	framed twice
	calls first, leaf
	calls second, leaf
	end twice

	function tail
	nop
at_tail_jump:
	jmp solid
	end tail

	framed linked
	calls measure, measure@PLT
	calls copy, *copy@GOTPCREL(%rip)
	calls allocate, allocate@PLT
	end linked
#endif
	.section .note.GNU-stack, "", @progbits
