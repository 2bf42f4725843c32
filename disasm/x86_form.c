/* An x86 instruction less its addressing and constants, and what capstone says that it is. */
#include "disasm/x86_form.h"

#include "disasm/operation.h"

/* A shape is capstone's id, or with SHAPE_BY_OPCODE the map, opcode and reg field. */
enum { SHAPE_BY_OPCODE = 1 << 16, SHAPE_MEMORY = 1 << 17, SHAPE_INDIRECT = 1 << 18 };

/* Writes the form up to its ModRM, and returns the length. The zeros that follow are constants. */
static size_t write_model(struct x86_form form, uint8_t model[static X86_MAX_SIZE])
{
	static const uint8_t prefix_bytes[] = {0x66, 0x67, 0xf2, 0xf3, 0x48};
	size_t size = 0;
	for (size_t bit = 0; bit < ARRAY_COUNT(prefix_bytes); bit++)
		if (form.prefixes >> bit & 1)
			model[size++] = prefix_bytes[bit];
	if (form.map != X86_MAP_PLAIN)
		model[size++] = 0x0f;
	if (form.map >= X86_MAP_0F38)
		model[size++] = form.map == X86_MAP_0F38 ? 0x38 : 0x3a;
	model[size++] = form.opcode;
	if (form.prefixes & X86_HAS_MODRM)
		model[size++] = form.modrm;
	return size;
}

static struct x86_meaning meaning_of(enum branch_kind kind, size_t immediate, uint32_t shape)
{
	return (struct x86_meaning){.known = true,
				    .kind = kind & 15,
				    .immediate = immediate & 15,
				    .shape = shape & 0x7fffff};
}

static uint32_t memory_shape(struct x86_form form)
{
	return form.prefixes & X86_HAS_MODRM && form.modrm < 0xc0 ? SHAPE_MEMORY : 0;
}

static struct x86_meaning by_opcode(struct x86_form form, enum branch_kind kind, size_t immediate)
{
	uint32_t reg = form.map == X86_MAP_0F ? form.modrm >> 3 & 7 : 0;
	return meaning_of(kind, immediate,
			  SHAPE_BY_OPCODE | memory_shape(form) | reg << 10 |
				  (uint32_t)form.map << 8 | form.opcode);
}

/* The forms that some version of capstone gets wrong or does not know. */
static struct x86_meaning own_meaning(struct x86_form form)
{
	/* Extensions keep being added to these two maps, and all have one layout. */
	if (form.map == X86_MAP_0F38 || form.map == X86_MAP_0F3A)
		return by_opcode(form, BRANCH_NONE, form.map == X86_MAP_0F3A);
	if (form.map != X86_MAP_0F)
		return (struct x86_meaning){0};

	bool repeats = form.prefixes & (X86_REP | X86_REPNE);
	switch (form.opcode) {
	case 0x01: /* uiret; eretu and erets; else rdpkru, serialize, mwaitx and the like */
		if (repeats && (form.modrm == 0xec || form.modrm == 0xca))
			return by_opcode(form, BRANCH_INTERRUPT_RETURN, 0);
		return by_opcode(form, BRANCH_NONE, 0);
	case 0x0d:	    /* prefetchw */
	case 0x18 ... 0x1e: /* hints: prefetch, cldemote, endbr, rdssp */
	case 0xae:	    /* fences, incssp, tpause, umwait */
	case 0xc7:	    /* rdpid, senduipi */
		return by_opcode(form, BRANCH_NONE, 0);
	case 0x0f: /* 3DNow! has its opcode where the immediate would be */
		return by_opcode(form, BRANCH_NONE, 1);
	case 0x1f:
		return meaning_of(BRANCH_NONE, 0, SHAPE_PADDING);
	case 0x0b: /* ud2 */
	case 0xb9: /* ud1 */
	case 0xff: /* ud0 */
		return by_opcode(form, BRANCH_INTERRUPT, 0);
	case 0x07: /* sysret */
	case 0x35: /* sysexit */
		return by_opcode(form, BRANCH_SYSRET, 0);
	default:
		return (struct x86_meaning){0};
	}
}

static enum branch_kind kind_of(csh handle, const cs_insn *decoded)
{
	bool direct = cs_insn_group(handle, decoded, X86_GRP_BRANCH_RELATIVE);
	switch (decoded->id) {
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
	case X86_INS_CALL:
	case X86_INS_LCALL:
		return direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
		return BRANCH_SYSCALL;
	case X86_INS_INT:
	case X86_INS_INT1:
	case X86_INS_INT3:
	case X86_INS_HLT:
		return BRANCH_INTERRUPT;
	case X86_INS_RET:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
		return BRANCH_RETURN;
	case X86_INS_IRET:
	case X86_INS_IRETD:
	case X86_INS_IRETQ:
		return BRANCH_INTERRUPT_RETURN;
	default: /* jcc, jrcxz, loop and xbegin */
		return direct ? BRANCH_COND : BRANCH_NONE;
	}
}

static uint32_t shape_of(struct x86_form form, unsigned id, enum branch_kind kind)
{
	if (id == X86_INS_NOP || id == X86_INS_INT3)
		return SHAPE_PADDING;
	bool indirect = kind == BRANCH_INDIRECT_JUMP || kind == BRANCH_INDIRECT_CALL;
	return (id == X86_INS_MOVABS ? X86_INS_MOV : id) | memory_shape(form) |
	       (indirect ? SHAPE_INDIRECT : 0);
}

struct x86_meaning x86_form_meaning(struct capstone_handle *capstone, struct x86_form form)
{
	struct x86_meaning own = own_meaning(form);
	if (own.known)
		return own;

	/*
	 * capstone takes some prefixes that the processor ignores for a change of size. In the
	 * one-byte map f2 and f3 select nothing but pause, and REX.W overrides 66.
	 */
	if (form.map == X86_MAP_PLAIN) {
		if (form.opcode != 0x90)
			form.prefixes &= (uint8_t) ~(X86_REP | X86_REPNE);
		if (form.prefixes & X86_WIDE)
			form.prefixes &= (uint8_t)~X86_OPERAND_SIZE;
	}
	/* Addressing is measured already. 67 matters only to the moves with a bare address. */
	if (form.map != X86_MAP_PLAIN || (form.opcode & 0xfc) != 0xa0)
		form.prefixes &= (uint8_t)~X86_ADDRESS_SIZE;

	uint8_t model[X86_MAX_SIZE] = {0};
	size_t head = write_model(form, model);
	const cs_insn *decoded = capstone_decode(capstone, (struct code){model, sizeof model, 0});
	if (!decoded || decoded->size < head)
		return own;
	enum branch_kind kind = kind_of(capstone->handle, decoded);
	return meaning_of(kind, decoded->size - head, shape_of(form, decoded->id, kind));
}
