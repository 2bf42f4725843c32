/*
 * Runs each form of integer instruction on awkward numbers, for cmplookahead to watch. It raises
 * SIGUSR1 when it starts.
 */
#include <signal.h>
#include <stdint.h>

#ifdef __x86_64__

/*
 * Each gets fresh operands: rax and the memory at rdi from one number, rcx and rdx from the other.
 */
#define RUN(text)                                                                                  \
	"mov %[a], %%rax; mov %[b], %%rcx; mov %[b], %%rdx; mov %%rax, (%%rdi);" text              \
	"; mov (%%rdi), %%rdx;"
#define SIZES(op)                                                                                  \
	RUN(op " %%cl, %%ah")                                                                      \
	RUN(op " %%cx, (%%rdi)")                                                                   \
	RUN(op " (%%rdi), %%ecx")                                                                  \
	RUN(op " %%rcx, %%rax") RUN(op " $-128, %%al") RUN(op "l $0x7fffffff, (%%rdi)")
#define SHIFTS(op) RUN(op " %%cl, %%al") RUN(op " $9, %%ax") RUN(op " %%cl, %%eax") RUN(op " %%rax")
#define BATCH(...)                                                                                 \
	__asm__ volatile(__VA_ARGS__                                                               \
			 :                                                                         \
			 : [a] "r"(a), [b] "r"(b), "D"(memory)                                     \
			 : "rax", "rcx", "rdx", "xmm0", "cc", "memory")

static void exercise(uint64_t a, uint64_t b)
{
	uint64_t memory[4];
	BATCH(SIZES("add") SIZES("adc") SIZES("sub") SIZES("sbb"));
	BATCH(SIZES("and") SIZES("or") SIZES("xor") SIZES("cmp") SIZES("test") SIZES("mov"));
	BATCH(SHIFTS("shl") SHIFTS("shr") SHIFTS("sar") SHIFTS("rol") SHIFTS("ror") SHIFTS("rcl"));
	BATCH(RUN("neg %%eax") RUN("notw (%%rdi)") RUN("inc %%ah") RUN("decq (%%rdi)"));
	BATCH(RUN("mul %%rcx") RUN("imul %%rcx") RUN("mul %%ecx") RUN("imul %%cx") RUN("mul %%cl"));
	BATCH(RUN("imul %%ecx, %%eax") RUN("imul $-3, (%%rdi), %%rax"));
	BATCH(RUN("or $2, %%ecx; xor %%edx, %%edx; div %%rcx"));
	BATCH(RUN("or $2, %%ecx; and $-2, %%ecx; cltd; idiv %%ecx") RUN("cltq; cqto; cwtl"));
	BATCH(RUN("movsbl %%ah, %%ecx") RUN("movzwl (%%rdi), %%ecx") RUN("movslq %%ecx, %%rax"));
	BATCH(RUN("lea -8(%%rax,%%rcx,4), %%eax") RUN("lea 1(,%%ecx,8), %%rax") RUN("bswap %%eax"));
	BATCH(RUN("xchg %%ecx, %%eax") RUN("xchg %%cl, (%%rdi)") RUN("lock xadd %%ecx, (%%rdi)"));
	BATCH(RUN("lock cmpxchg %%rcx, (%%rdi)") RUN("inc %%eax; cmpxchg %%ecx, (%%rdi)"));
	BATCH(RUN("bt %%ecx, %%eax") RUN("bts %%rcx, %%rax") RUN("btrl $31, (%%rdi)"));
	BATCH(RUN("btc %%cx, %%ax") RUN("bsf %%ecx, %%eax") RUN("bsr %%rcx, %%rax"));
	BATCH(RUN("rep bsf %%rcx, %%rax") RUN("popcnt %%ecx, %%eax") RUN("mov %%fs:0, %%rax"));
	BATCH(RUN("cmp %%ecx, %%eax; setl %%al; setle %%ah; setbe %%cl; setp %%ch; cmovo %%eax, "
		  "%%ecx"));
	BATCH(RUN("and $3, %%ecx; jrcxz 2f; 1: nop; loop 1b; 2:"));
	/* Nothing that passes through a vector register may be taken for known. */
	BATCH(RUN("movq %%rcx, %%xmm0; movups %%xmm0, (%%rdi)") RUN("movq %%xmm0, %%rax"));
	BATCH(RUN("pmovmskb %%xmm0, %%eax") RUN("test %%eax, %%eax; ucomisd (%%rdi), %%xmm0"));
}

int main(void)
{
	static const uint64_t numbers[] = {0, 1, 0x80, 0xffffffff80008000, INT64_MAX, UINT64_MAX};
	enum { COUNT = sizeof numbers / sizeof *numbers };
	raise(SIGUSR1);
	for (int i = 0; i < COUNT * COUNT; i++)
		exercise(numbers[i / COUNT], numbers[i % COUNT]);
	return 0;
}

#else

int main(void)
{
	return 1;
}

#endif
