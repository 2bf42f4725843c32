/* The fields of one x86-64 instruction, and access to the operands that they name. */
#include "tools/record/operands.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, REX = 0x40, FS = 0x64, GS = 0x65 };

/* Returns the first byte that is not a prefix. */
static unsigned read_prefixes(struct operands *operands)
{
	for (;;) {
		unsigned byte = cursor_u8(&operands->rest);
		switch (byte) {
		case REX ... REX + 15:
			operands->rex = byte;
			continue;
		case 0x66:
			operands->size = 2;
			operands->prefix = operands->prefix ? operands->prefix : byte;
			break;
		case 0xf2:
		case 0xf3:
			operands->prefix = byte;
			break;
		case 0x67:
			operands->short_address = true;
			break;
		case FS:
		case GS:
			operands->segment = byte;
			break;
		case 0x26: /* the other segments, and lock */
		case 0x2e:
		case 0x36:
		case 0x3e:
		case 0xf0:
			break;
		default:
			return byte;
		}
		operands->rex = 0;
	}
}

/* VEX and EVEX store the bits of REX, and the extra register, inverted. */
static void read_vector_prefix(struct operands *operands, unsigned lead)
{
	static const unsigned prefixes[] = {0, 0x66, 0xf3, 0xf2};
	unsigned first = cursor_u8(&operands->rest);
	unsigned last = lead == 0xc5 ? first & 0x7f : cursor_u8(&operands->rest);
	operands->encoding = lead == 0x62 ? ENCODING_EVEX : ENCODING_VEX;
	operands->map = lead == 0xc5 ? OPCODES_0F : first & (lead == 0x62 ? 7 : 31);
	operands->rex = REX | (~first >> 5 & (lead == 0xc5 ? REX_R : 7)) | (last >> 4 & REX_W);
	operands->prefix = prefixes[last & 3];
	operands->vex_register = ~last >> 3 & 15;
	operands->vector_size = last & 4 ? 32 : 16;
	if (lead != 0x62)
		return;
	cursor_u8(&operands->rest);
	/* These two bits name APX's upper registers, which the emulator does not have. */
	if (first & 8 || !(last & 4))
		operands->map = OPCODES_UNKNOWN;
}

struct operands operands_start(struct cpu *cpu, const unsigned char *bytes, size_t size)
{
	struct operands operands = {.cpu = cpu,
				    .rest = cursor_over(bytes, size),
				    .next = cpu->ip + size,
				    .size = 4,
				    .vector_size = 16};
	unsigned byte = read_prefixes(&operands);
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		read_vector_prefix(&operands, byte);
		byte = cursor_u8(&operands.rest);
	} else if (byte == 0x0f) {
		operands.map = OPCODES_0F;
		byte = cursor_u8(&operands.rest);
		if (byte == 0x38 || byte == 0x3a) {
			operands.map = byte == 0x38 ? OPCODES_0F38 : OPCODES_0F3A;
			byte = cursor_u8(&operands.rest);
		}
	}
	operands.opcode = byte;
	if (operands.rex & REX_W)
		operands.size = 8;
	return operands;
}

static void add_scaled(struct value *sum, struct value term, unsigned shift)
{
	sum->bits += term.bits << shift;
	sum->known &= term.known;
}

static unsigned extend(const struct operands *operands, unsigned field, unsigned rex_bit)
{
	return (field & 7) | (operands->rex & rex_bit ? 8 : 0);
}

static struct value read_offset(struct operands *operands, unsigned mod, unsigned base)
{
	struct value sum = KNOWN(0);
	bool has_sib = base == 4;
	if (has_sib) {
		unsigned sib = cursor_u8(&operands->rest),
			 index = extend(operands, sib >> 3, REX_X);
		if (index != CPU_RSP)
			add_scaled(&sum, cpu_get(operands->cpu, index, 8), sib >> 6);
		base = sib & 7;
	}
	bool no_base = mod == 0 && base == 5;
	if (!no_base)
		add_scaled(&sum, cpu_get(operands->cpu, extend(operands, base, REX_B), 8), 0);
	else if (!has_sib)
		sum.bits += operands->next;

	unsigned size = no_base || mod == 2 ? 4 : mod;
	if (size)
		sum.bits += (uint64_t)to_signed(cursor_number(&operands->rest, size), size);
	if (operands->short_address)
		sum.bits = (uint32_t)sum.bits;
	/* EVEX scales a short displacement by a factor that depends on the instruction. */
	return operands->encoding == ENCODING_EVEX && size == 1 ? UNKNOWN : sum;
}

void operands_read_modrm(struct operands *operands)
{
	unsigned modrm = cursor_u8(&operands->rest);
	operands->reg = extend(operands, modrm >> 3, REX_R);
	operands->rm = extend(operands, modrm, REX_B);
	operands->in_memory = modrm < 0xc0;
	if (!operands->in_memory)
		return;
	operands->address = operands->offset = read_offset(operands, modrm >> 6, modrm & 7);
	if (operands->segment)
		add_scaled(&operands->address,
			   operands->segment == FS ? operands->cpu->fs_base
						   : operands->cpu->gs_base,
			   0);
}

struct value operands_immediate(struct operands *operands, unsigned size)
{
	unsigned length = (unsigned)MIN(operands->rest.left, sizeof(uint64_t));
	uint64_t bits = cursor_number(&operands->rest, length);
	return KNOWN((uint64_t)to_signed(bits, length) & size_mask(size));
}

void operands_use_opcode_register(struct operands *operands)
{
	operands->rm = extend(operands, operands->opcode, REX_B);
}

/* Without REX, the bytes numbered 4 to 7 are ah, ch, dh and bh. */
static unsigned register_number(const struct operands *operands, unsigned field, unsigned size)
{
	return size == 1 && !operands->rex && field >= 4 ? CPU_REGISTERS + field - 4 : field;
}

struct value reg_get(const struct operands *operands)
{
	unsigned size = operands->size;
	return cpu_get(operands->cpu, register_number(operands, operands->reg, size), size);
}

void reg_set(const struct operands *operands, struct value value)
{
	unsigned size = operands->size;
	cpu_set(operands->cpu, register_number(operands, operands->reg, size), size, value);
}

struct value rm_get_sized(const struct operands *operands, unsigned size)
{
	if (operands->in_memory)
		return shadow_load(operands->cpu->memory, operands->address, size);
	return cpu_get(operands->cpu, register_number(operands, operands->rm, size), size);
}

struct value rm_get(const struct operands *operands)
{
	return rm_get_sized(operands, operands->size);
}

void rm_set(const struct operands *operands, struct value value)
{
	unsigned size = operands->size;
	if (operands->in_memory)
		shadow_store(operands->cpu->memory, operands->address, size, value);
	else
		cpu_set(operands->cpu, register_number(operands, operands->rm, size), size, value);
}
