/* Decodes arm64 by bit masks, since capstone 4 lacks most of what came after Armv8.0. */
#include "disasm/arm64.h"

#include <string.h>

#define NOP UINT32_C(0xd503201f)

struct pattern {
	uint32_t mask, value;
	uint32_t shape; /* the bits that name the operation */
	enum branch_kind kind;
	uint8_t offset_shift, offset_bits; /* of a direct branch's distance, in words */
};

/* The group of branches, exceptions and system instructions. The first match counts. */
static const struct pattern control[] = {
	{0xfc000000, 0x14000000, 0xfc000000, BRANCH_JUMP, 0, 26},	     /* b */
	{0xfc000000, 0x94000000, 0xfc000000, BRANCH_CALL, 0, 26},	     /* bl */
	{0xff00000e, 0x5400000e, 0xff000000, BRANCH_JUMP, 5, 19},	     /* b.al, b.nv */
	{0xff000000, 0x54000000, 0xff00001f, BRANCH_COND, 5, 19},	     /* b.cond, bc.cond */
	{0x7e000000, 0x34000000, 0xff000000, BRANCH_COND, 5, 19},	     /* cbz, cbnz */
	{0x7e000000, 0x36000000, 0x7f000000, BRANCH_COND, 5, 14},	     /* tbz, tbnz */
	{0xffff0000, 0xd65f0000, 0xfffffc00, BRANCH_RETURN, 0, 0},	     /* ret, retaa, retab */
	{0xffc0001f, 0x5500001f, 0xffe0001f, BRANCH_RETURN, 0, 0},	     /* retaasppc */
	{0xfeff0000, 0xd61f0000, 0xfffffc00, BRANCH_INDIRECT_JUMP, 0, 0},    /* br, braa(z) */
	{0xfeff0000, 0xd63f0000, 0xfffffc00, BRANCH_INDIRECT_CALL, 0, 0},    /* blr, blraa(z) */
	{0xffdf0000, 0xd69f0000, 0xfffffc00, BRANCH_INTERRUPT_RETURN, 0, 0}, /* eret(aa), drps */
	{0xffe0001c, 0xd4000000, 0xffe0001f, BRANCH_SYSCALL, 0, 0},	     /* svc, hvc, smc */
	{0xff000000, 0xd4000000, 0xffe0001f, BRANCH_INTERRUPT, 0, 0},	     /* brk, hlt */
	{0, 0, 0xffffffe0, BRANCH_NONE, 0, 0},				     /* hints, mrs */
};

static const struct pattern others[] = {
	{0x1f000000, 0x10000000, 0x9f000000, BRANCH_NONE, 0, 0},      /* adr, adrp */
	{0x1c000000, 0x10000000, 0xff800000, BRANCH_NONE, 0, 0},      /* other immediates */
	{0x1e000000, 0x0a000000, 0xffe00000, BRANCH_NONE, 0, 0},      /* shifted registers */
	{0x3b000000, 0x39000000, 0xffc00000, BRANCH_NONE, 0, 0},      /* ldr, str: scaled offset */
	{0x3a000000, 0x28000000, 0xffc00000, BRANCH_NONE, 0, 0},      /* ldp, stp */
	{0x3b200000, 0x38000000, 0xffe00c00, BRANCH_NONE, 0, 0},      /* ldr, str: 9-bit offset */
	{0x3b000000, 0x18000000, 0xff000000, BRANCH_NONE, 0, 0},      /* ldr: literal */
	{0x1b000000, 0x1b000000, 0xffe08000, BRANCH_NONE, 0, 0},      /* madd, fmadd */
	{0xffff0000, 0x00000000, 0xffff0000, BRANCH_INTERRUPT, 0, 0}, /* udf */
	{0, 0, 0xffe0fc00, BRANCH_NONE, 0, 0},			      /* up to three registers */
};

struct operation arm64_decode(const unsigned char *bytes, size_t size, uint64_t address)
{
	if (size < ARM64_SIZE || address % ARM64_SIZE)
		return (struct operation){0};
	uint32_t word;
	memcpy(&word, bytes, sizeof word);

	const struct pattern *match = (word & 0x1c000000) == 0x14000000 ? control : others;
	while ((word & match->mask) != match->value)
		match++;
	struct operation operation = {
		.shape = word == NOP ? SHAPE_PADDING : ~(word & match->shape),
		.size = ARM64_SIZE,
		.kind = (uint8_t)match->kind,
	};
	if (match->offset_bits)
		operation.target = address + ARM64_SIZE * sign_extend(word >> match->offset_shift,
								      match->offset_bits);
	return operation;
}
