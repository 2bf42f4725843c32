/* Decodes x86-64 and i386. */
#include "disasm/x86.h"

#include <string.h>

#include "disasm/x86_form.h"

/* An instruction is parsed first and measured afterwards, which reads no further than this. */
enum { WINDOW = 32 };

/* Above the bits of any x86_meaning's shape. */
enum { SHAPE_VECTOR = 1 << 24 };

enum { PREFIX = 128, XOP = 0x8f, EVEX = 0x62, VEX3 = 0xc4, VEX2 = 0xc5, REX2 = 0xd5 };

/* The maps that only VEX and EVEX have. APX puts the integer instructions in the first. */
enum { MAP_PROMOTED = 4, MAP_HALF_PRECISION = 5, MAP_MORE_HALF_PRECISION = 6, MAP_MSR = 7 };

static const uint8_t legacy_prefixes[256] = {
	[0x26] = PREFIX,
	[0x2e] = PREFIX,
	[0x36] = PREFIX,
	[0x3e] = PREFIX,
	[0x64] = PREFIX,
	[0x65] = PREFIX,
	[0x66] = PREFIX | X86_OPERAND_SIZE,
	[0x67] = PREFIX | X86_ADDRESS_SIZE,
	[0xf0] = PREFIX,
	[0xf2] = PREFIX | X86_REPNE,
	[0xf3] = PREFIX | X86_REP,
};

/* Which opcodes have a ModRM byte: a word for each row of the manual's tables, low bit first. */
static const uint16_t modrm_rows[2][16] = {
	[X86_MAP_PLAIN] = {0x0f0f, 0x0f0f, 0x0f0f, 0x0f0f, 0, 0, 0x0a0c, 0, 0xffff, 0, 0, 0, 0x00f3,
			   0xff0f, 0, 0xc0c0},
	[X86_MAP_0F] = {0xa00f, 0xffff, 0xff0f, 0, 0xffff, 0xffff, 0xffff, 0xf37f, 0, 0xffff,
			0xf838, 0xffff, 0x00ff, 0xffff, 0xffff, 0xffff},
};

bool x86_is_final_opcode(bool escaped, uint8_t opcode)
{
	if (escaped)
		return opcode != 0x38 && opcode != 0x3a;
	return !legacy_prefixes[opcode] && opcode >> 4 != 4 && opcode != XOP && opcode != EVEX &&
	       opcode != VEX3 && opcode != VEX2 && opcode != REX2;
}

bool x86_has_addressing(bool escaped, uint8_t opcode)
{
	return modrm_rows[escaped][opcode >> 4] >> (opcode & 15) & 1 &&
	       !(escaped && (opcode & 0xfc) == 0x20);
}

enum { REX2_ESCAPED = 0x80, REX2_WIDE = 8, REX2_BASE = 0x11 };

struct parser {
	const unsigned char *next;
	bool long_mode;
	uint8_t prefixes; /* enum x86_modifier */
	uint8_t rex;
	uint8_t rex2; /* the byte after d5 */
};

static inline void parse_prefixes(struct parser *parser)
{
	const unsigned char *end = parser->next + X86_MAX_SIZE;
	for (; parser->next < end; parser->next++) {
		uint8_t byte = *parser->next, prefix = legacy_prefixes[byte];
		if (parser->long_mode && byte >> 4 == 4) {
			parser->rex = byte;
		} else if (prefix) {
			/* The last of f2 and f3 counts, and REX only next to the opcode. */
			if (prefix & (X86_REP | X86_REPNE))
				parser->prefixes &= (uint8_t) ~(X86_REP | X86_REPNE);
			parser->prefixes |= prefix & (PREFIX - 1);
			parser->rex = 0;
		} else {
			break;
		}
	}
	parser->prefixes |= parser->rex & 8 ? X86_WIDE : 0;
}

/* Steps over ModRM, SIB and the displacement, and returns ModRM as struct x86_form has it. */
static inline uint8_t parse_addressing(struct parser *parser)
{
	uint8_t modrm = *parser->next++;
	unsigned mod = modrm >> 6, base = modrm & 7;
	if (mod == 3)
		return modrm;
	if (!parser->long_mode && parser->prefixes & X86_ADDRESS_SIZE) {
		parser->next += mod == 0 && base == 6 ? 2 : mod;
	} else {
		if (base == 4)
			base = *parser->next++ & 7;
		parser->next += mod == 2 || (mod == 0 && base == 5) ? 4 : mod;
	}
	return modrm & 0x38;
}

static inline bool starts_vector(const struct parser *parser)
{
	const unsigned char *bytes = parser->next;
	if (bytes[0] == XOP) /* otherwise pop */
		return (bytes[1] & 31) >= 8;
	/* In 32-bit mode these are les, lds and bound if a memory operand follows. */
	return (bytes[0] == VEX2 || bytes[0] == VEX3 || bytes[0] == EVEX) &&
	       (parser->long_mode || bytes[1] >= 0xc0);
}

/* The integer instructions keep their constants. `bytes` start at EVEX's first. */
static int promoted_immediate(const unsigned char *bytes)
{
	int word = (bytes[2] & 0x83) == 1 ? 2 : 4; /* 66, and no W */
	bool is_test = (bytes[5] >> 3 & 7) < 2;
	switch (bytes[4]) {
	case 0x24: /* shld, shrd */
	case 0x2c:
	case 0x6b: /* imul */
	case 0x80: /* arithmetic */
	case 0x83:
	case 0xc0 ... 0xc1: /* shifts */
		return 1;
	case 0x69:
	case 0x81:
		return word;
	case 0xf6:
		return is_test;
	case 0xf7:
		return is_test ? word : 0;
	default:
		return 0;
	}
}

/* -1 for a map whose layout is not known. `bytes` start at the prefix. */
static int vector_immediate(const unsigned char *bytes, unsigned map, uint8_t opcode)
{
	uint8_t lead = bytes[0];
	if (lead == XOP)
		return map == 8 ? 1 : map == 9 ? 0 : map == 10 ? 4 : -1;
	switch (map) {
	case X86_MAP_0F:
		return (opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
		       (opcode >= 0xc4 && opcode <= 0xc6);
	case X86_MAP_0F38:
		return 0;
	case X86_MAP_0F3A:
		return 1;
	case MAP_PROMOTED:
		return lead == EVEX ? promoted_immediate(bytes) : -1;
	case MAP_HALF_PRECISION:
	case MAP_MORE_HALF_PRECISION:
		return lead == EVEX ? 0 : -1;
	case MAP_MSR:
		return opcode == 0xf6 || opcode == 0xf8 ? 4 : -1;
	default:
		return -1;
	}
}

static bool parse_vector(struct parser *parser, struct operation *ret)
{
	const unsigned char *bytes = parser->next;
	uint8_t lead = bytes[0];
	unsigned map = lead == VEX2 ? X86_MAP_0F : bytes[1] & (lead == EVEX ? 7 : 31);
	unsigned implied_prefix = bytes[lead == VEX2 ? 1 : 2] & 3;
	parser->next += lead == VEX2 ? 2 : lead == EVEX ? 4 : 3;
	uint8_t opcode = *parser->next++;
	int immediate = vector_immediate(bytes, map, opcode);
	if (immediate < 0 || parser->rex || parser->prefixes & ~X86_ADDRESS_SIZE)
		return false;

	bool vzero = map == X86_MAP_0F && opcode == 0x77;
	bool memory = !vzero && parse_addressing(parser) < 0xc0;
	parser->next += immediate;
	ret->shape =
		SHAPE_VECTOR | (unsigned)memory << 15 | implied_prefix << 13 | map << 8 | opcode;
	return true;
}

static inline struct x86_form parse_form(struct parser *parser)
{
	struct x86_form form = {.prefixes = parser->prefixes, .opcode = *parser->next++};
	if (parser->rex2 & REX2_ESCAPED) {
		form.map = X86_MAP_0F;
	} else if (form.opcode == 0x0f) {
		form.map = X86_MAP_0F;
		form.opcode = *parser->next++;
		if (form.opcode == 0x38 || form.opcode == 0x3a) {
			form.map = form.opcode == 0x38 ? X86_MAP_0F38 : X86_MAP_0F3A;
			form.opcode = *parser->next++;
		}
	} else if (form.opcode == 0x90 && (parser->rex & 1 || parser->rex2 & REX2_BASE)) {
		form.opcode = 0x91; /* an exchange with r8, not a nop */
	}
	if (form.map > X86_MAP_0F ||
	    modrm_rows[form.map][form.opcode >> 4] >> (form.opcode & 15) & 1) {
		form.prefixes |= X86_HAS_MODRM;
		/* Moves of control and debug registers ignore the mod field. */
		bool registers = form.map == X86_MAP_0F && (form.opcode & 0xfc) == 0x20;
		form.modrm = registers ? *parser->next++ | 0xc0 : parse_addressing(parser);
	}
	return form;
}

static inline struct x86_meaning look_up(struct capstone_handle *capstone, struct map *forms,
					 struct x86_form form)
{
	struct x86_meaning meaning;
	uint32_t key = (uint32_t)form.prefixes << 24 | (uint32_t)form.map << 16 |
		       (uint32_t)form.opcode << 8 | form.modrm;
	uint32_t value = map_get(forms, key);
	_Static_assert(sizeof meaning == sizeof value, "a meaning is a value of the map");
	if (value == NO_INDEX) {
		meaning = x86_form_meaning(capstone, form);
		memcpy(&value, &meaning, sizeof value);
		map_put(forms, key, value);
	}
	memcpy(&meaning, &value, sizeof meaning);
	return meaning;
}

/* GNU as fills gaps in 32-bit code with forms of `lea 0(%esi),%esi`. `bytes` start at ModRM. */
static bool is_lea_padding(const unsigned char *bytes, const unsigned char *end)
{
	unsigned mod = bytes[0] >> 6, reg = bytes[0] >> 3 & 7, base = bytes[0] & 7;
	if (base == 4)
		base = *++bytes ^ 0x20; /* a register only if SIB has no index */
	if (base != reg || mod == 0)
		return false;
	while (++bytes < end)
		if (*bytes)
			return false;
	return true;
}

/* Returns the branch's distance in `target`, and whether there is one in `*direct`. */
static inline bool parse_legacy(struct capstone_handle *capstone, struct map *forms,
				struct parser *parser, struct operation *ret, bool *direct)
{
	const unsigned char *opcode = parser->next;
	struct x86_meaning meaning = look_up(capstone, forms, parse_form(parser));
	if (!meaning.known)
		return false;
	const unsigned char *immediate = parser->next;
	parser->next += meaning.immediate;
	ret->shape = meaning.shape;
	ret->kind = meaning.kind;

	*direct = meaning.immediate && (meaning.kind == BRANCH_COND ||
					meaning.kind == BRANCH_JUMP || meaning.kind == BRANCH_CALL);
	if (*direct) {
		uint32_t distance;
		memcpy(&distance, immediate, sizeof distance);
		ret->target = sign_extend(distance, 8 * MIN(meaning.immediate, 4U));
	} else if (opcode[0] == 0xcd && opcode[1] == 0x80) {
		ret->kind = BRANCH_SYSCALL;
	} else if (!parser->long_mode && *opcode == 0x8d &&
		   is_lea_padding(opcode + 1, parser->next)) {
		ret->shape = SHAPE_PADDING;
	}
	return true;
}

/* APX's prefix for the upper 16 registers also stands for REX.W and for the escape 0f. */
static bool parse_rex2(struct capstone_handle *capstone, struct map *forms, struct parser *parser,
		       struct operation *ret, bool *direct)
{
	enum { JMPABS = 0xa1 };
	parser->rex2 = parser->next[1];
	parser->next += 2;
	uint8_t opcode = *parser->next, row = opcode >> 4;
	if (parser->rex)
		return false;
	if (opcode == JMPABS && !(parser->rex2 & (REX2_ESCAPED | REX2_WIDE))) {
		memcpy(&ret->target, parser->next + 1, sizeof ret->target);
		parser->next += 1 + sizeof ret->target;
		ret->kind = BRANCH_JUMP;
		ret->shape = look_up(capstone, forms, (struct x86_form){.opcode = 0xe9}).shape;
		return true;
	}
	/* It is reserved on the rows whose instructions name no register. */
	bool reserved = parser->rex2 & REX2_ESCAPED
				? row == 3 || row == 8
				: row == 7 || row == 0xa || row == 0xe || opcode == 0x0f ||
					  !x86_is_final_opcode(false, opcode);
	parser->prefixes |= parser->rex2 & REX2_WIDE ? X86_WIDE : 0;
	return !reserved && parse_legacy(capstone, forms, parser, ret, direct);
}

struct operation x86_decode(struct capstone_handle *capstone, struct map *forms,
			    const unsigned char *bytes, size_t size, uint64_t address)
{
	unsigned char padded[WINDOW];
	if (size < WINDOW) {
		memset(padded, 0, sizeof padded);
		bytes = memcpy(padded, bytes, size);
	}
	struct parser parser = {.next = bytes, .long_mode = capstone->isa == ISA_X86_64};
	parse_prefixes(&parser);

	struct operation operation = {0};
	bool direct = false;
	bool known;
	if (starts_vector(&parser))
		known = parse_vector(&parser, &operation);
	else if (parser.long_mode && *parser.next == REX2)
		known = parse_rex2(capstone, forms, &parser, &operation, &direct);
	else
		known = parse_legacy(capstone, forms, &parser, &operation, &direct);
	size_t length = (size_t)(parser.next - bytes);
	if (!known || length > MIN(size, (size_t)X86_MAX_SIZE))
		return (struct operation){0};
	operation.size = (uint8_t)length;
	if (direct) {
		uint64_t target = address + length + operation.target;
		operation.target = parser.long_mode ? target : (uint32_t)target;
	}
	return operation;
}
