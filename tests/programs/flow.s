# Control flow for the tests of report, show and html, which name its instructions by the at_
# labels. It is never run. Each label stands on the line of its instruction.
	.text
	.globl main
	.type main, @function
main:		xor %eax, %eax
at_top:		add $1, %eax
		test $1, %al
at_odd:		jne at_join
at_even:	add $2, %edx
at_join:	add $3, %ecx
at_call:	call helper
at_back:	cmp $100, %eax
at_latch:	jl at_top
at_exit:	add $4, %esi
at_again:	jmp main
at_dead:	ret
	.size main, . - main

	.type stairs, @function
stairs:		dec %ecx
at_spin:	jne stairs
at_step0:	jmp at_step1
at_step1:	jmp at_step2
at_step2:	jmp at_step3
at_step3:	jmp at_step4
at_step4:	jmp *%rax
at_step5:	call *%rdx
at_landing:	add $5, %edi
		ret
	.size stairs, . - stairs

	.p2align 12
	.type helper, @function
helper:		imul %edx, %edx
at_return:	ret
	.size helper, 4

	.p2align 21
	.type remote, @function
remote:		ret
	.size remote, . - remote
