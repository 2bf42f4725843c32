/* Vector instructions are not emulated: whatever they write outside their own registers is lost. */
#include "tools/record/vector.h"

enum effect {
	NOTHING = 0,
	ANYTHING = 1,
	FLAGS = 2,
	REG = 4,	  /* the general register in ModRM's reg field */
	RM = 8,		  /* the general register or the memory in its r/m field */
	STORE = 16,	  /* that memory only, for the length of a vector */
	SHORT_STORE = 32, /* that memory only, for at most 8 bytes */
	VEX_REGISTER = 64,
};

static unsigned effect_0f(const struct operands *op)
{
	bool scalar = op->prefix == 0xf2 || op->prefix == 0xf3;
	bool legacy = op->encoding == ENCODING_LEGACY;
	switch (op->opcode) {
	case 0x11: /* movups, movsd */
		return scalar ? SHORT_STORE : STORE;
	case 0x13: /* movlps, movhps, movq */
	case 0x17:
	case 0xd6:
		return SHORT_STORE;
	case 0x29: /* movaps, movntps, movdqa, movntdq */
	case 0x2b:
	case 0x7f:
	case 0xe7:
		return STORE;
	case 0x2c ... 0x2d: /* conversions to integers, movmskps, pextrw, pmovmskb */
	case 0x50:
	case 0x78 ... 0x79:
	case 0xc5:
	case 0xd7:
		return REG;
	case 0x2e ... 0x2f: /* comisd */
		return FLAGS;
	case 0x7e: /* movd; with f3 it loads */
		return scalar ? NOTHING : RM;
	case 0x41 ... 0x4b: /* operations on masks, kmov and kortest */
	case 0x90:
	case 0x92:
		return legacy ? ANYTHING : NOTHING;
	case 0x93:
		return legacy ? ANYTHING : REG;
	case 0x98 ... 0x99:
		return legacy ? ANYTHING : FLAGS;
	case 0xf7: /* maskmovdqu */
		return ANYTHING;
	default:
		break;
	}
	unsigned row = op->opcode >> 3 << 3;
	bool vector = row == 0x10 || row == 0x28 || (row >= 0x50 && row <= 0x78) || row >= 0xd0 ||
		      op->opcode == 0xc2 || op->opcode == 0xc4 || op->opcode == 0xc6;
	return vector ? NOTHING : ANYTHING;
}

static unsigned effect_0f38(const struct operands *op)
{
	switch (op->opcode) {
	case 0x0e ... 0x0f: /* vtestps, ptest */
	case 0x17:
		return FLAGS;
	case 0x2e ... 0x2f: /* masked and compressing stores */
	case 0x63:
	case 0x8a ... 0x8b:
	case 0x8e:
		return STORE;
	case 0xf2 ... 0xf7: /* BMI */
		return op->encoding == ENCODING_VEX ? FLAGS | REG | VEX_REGISTER : ANYTHING;
	case 0x48 ... 0x4b: /* tiles, system instructions, scatters, cmpccxadd, movbe */
	case 0x80 ... 0x82:
	case 0xa0 ... 0xa3:
	case 0xe0 ... 0xf1:
	case 0xf8 ... 0xff:
		return ANYTHING;
	default: /* f3 marks the narrowing stores, among others */
		return op->prefix == 0xf3 ? ANYTHING : NOTHING;
	}
}

static unsigned effect_0f3a(const struct operands *op)
{
	switch (op->opcode) {
	case 0x14 ... 0x17: /* pextrb */
		return RM;
	case 0x19: /* vextractf128, vcvtps2ph */
	case 0x1b:
	case 0x1d:
	case 0x39:
	case 0x3b:
		return STORE;
	case 0x60 ... 0x63: /* pcmpistri */
		return ANYTHING;
	case 0xf0: /* rorx */
		return REG;
	default:
		return NOTHING;
	}
}

bool vector_skip(struct operands *op)
{
	unsigned effect = op->map == OPCODES_0F	    ? effect_0f(op)
			  : op->map == OPCODES_0F38 ? effect_0f38(op)
			  : op->map == OPCODES_0F3A ? effect_0f3a(op)
						    : ANYTHING;
	if (effect == ANYTHING || effect == NOTHING)
		return effect == NOTHING;

	struct cpu *cpu = op->cpu;
	operands_read_modrm(op);
	if (effect & FLAGS)
		cpu_set_flags(cpu, CPU_FLAGS, UNKNOWN);
	if (effect & REG)
		cpu_set(cpu, op->reg, 8, UNKNOWN);
	if (effect & VEX_REGISTER)
		cpu_set(cpu, op->vex_register, 8, UNKNOWN);
	if (effect & RM && !op->in_memory)
		cpu_set(cpu, op->rm, 8, UNKNOWN);
	if (effect & (RM | STORE | SHORT_STORE) && op->in_memory) {
		size_t size = op->encoding == ENCODING_EVEX ? 64 : op->vector_size;
		shadow_store(cpu->memory, op->address, effect & STORE ? size : 8, UNKNOWN);
	}
	return true;
}
