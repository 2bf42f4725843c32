/* Turns code bytes into instructions, branch kinds and basic blocks. */
#include "disasm/disasm.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "disasm/arm64.h"
#include "disasm/x86.h"

/* A growable set of offsets into one function. */
typedef VEC(uint64_t) bitmap;

struct disasm {
	struct engine engine;
	struct map x86_forms;
	/* For disasm_blocks(), kept to save allocations. */
	bitmap targets;
	VEC(struct operation) swept;
};

struct disasm *disasm_create(enum isa isa)
{
	if (isa != ISA_X86_64 && isa != ISA_I386 && isa != ISA_ARM64)
		return NULL;
	struct disasm *disasm = xcalloc(1, sizeof *disasm);
	disasm->engine.isa = isa;
	return disasm;
}

void disasm_destroy(struct disasm *disasm)
{
	if (!disasm)
		return;
	engine_free(&disasm->engine);
	map_free(&disasm->x86_forms);
	vec_free(&disasm->targets);
	vec_free(&disasm->swept);
	free(disasm);
}

unsigned disasm_version(void)
{
	int major, minor;
	cs_version(&major, &minor);
	return (unsigned)(100 * major + minor);
}

static inline struct operation decode(struct disasm *disasm, const struct code *code,
				      uint64_t address)
{
	uint64_t offset = address - code->address;
	if (offset >= code->size)
		return (struct operation){0};
	const unsigned char *bytes = code->bytes + offset;
	size_t size = code->size - (size_t)offset;
	if (disasm->engine.isa == ISA_ARM64)
		return arm64_decode(bytes, size, address);
	return x86_decode(&disasm->engine, &disasm->x86_forms, bytes, size, address);
}

bool disasm_decode(struct disasm *disasm, const struct code *code, uint64_t address,
		   struct instruction *ret)
{
	struct operation operation = decode(disasm, code, address);
	if (!operation.size)
		return false;
	*ret = (struct instruction){address, operation.target, operation.size, operation.kind};
	return true;
}

void disasm_text(struct disasm *disasm, const struct code *code,
		 const struct instruction *instruction, struct buffer *text)
{
	struct code own = {code->bytes + (instruction->address - code->address), instruction->size,
			   instruction->address};
	const cs_insn *decoded = engine_decode(&disasm->engine, own);
	if (decoded && decoded->size == own.size) {
		buffer_printf(text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
			      decoded->op_str);
	} else if (disasm->engine.isa == ISA_ARM64) {
		struct cursor word = cursor_over(own.bytes, own.size);
		buffer_printf(text, ".inst 0x%08x", cursor_u32(&word));
	} else {
		for (size_t i = 0; i < own.size; i++)
			buffer_printf(text, "%s0x%02x", i ? ", " : ".byte ", own.bytes[i]);
	}
}

static bool may_fall_through(enum branch_kind kind)
{
	return kind == BRANCH_NONE || kind == BRANCH_COND || kind == BRANCH_SYSCALL;
}

struct walk disasm_walk(struct disasm *disasm, const struct code *code, uint64_t start,
			uint64_t last)
{
	if (last < start || (disasm->engine.isa == ISA_ARM64 && (start | last) % ARM64_SIZE))
		return (struct walk){.verdict = WALK_MISALIGNED};
	uint32_t count = 1;
	for (uint64_t address = start;; count++) {
		struct operation operation = decode(disasm, code, address);
		if (!operation.size)
			return (struct walk){.verdict = WALK_UNDECODABLE};
		if (address == last)
			return (struct walk){.verdict = WALK_STRAIGHT, .instructions = count};
		if (last - address < operation.size)
			return (struct walk){.verdict = WALK_MISALIGNED};
		if (!may_fall_through(operation.kind))
			return (struct walk){.verdict = WALK_LEAVES};
		address += operation.size;
	}
}

static bool bitmap_has(const bitmap *set, size_t offset)
{
	return set->items[offset / 64] >> offset % 64 & 1;
}

/* The first member that is at least `offset`, or `end`. */
static size_t bitmap_next(const bitmap *set, size_t offset, size_t end)
{
	while (offset < end && !bitmap_has(set, offset))
		offset++;
	return offset;
}

/* Fills `targets` and `swept`, where size 0 is a stretch that cannot be decoded, up to `target`. */
static void sweep(struct disasm *disasm, const struct code *code)
{
	disasm->swept.count = disasm->targets.count = 0;
	vec_extend_to(&disasm->targets, code->size / 64 + 1);
	for (size_t offset = 0; offset < code->size;) {
		struct operation operation = decode(disasm, code, code->address + offset);
		uint64_t target = operation.target - code->address;
		if ((operation.kind == BRANCH_COND || operation.kind == BRANCH_JUMP) &&
		    target < code->size)
			disasm->targets.items[target / 64] |= UINT64_C(1) << target % 64;
		offset += operation.size;
		if (!operation.size)
			operation.target = offset =
				bitmap_next(&disasm->targets, offset + 1, code->size);
		vec_push(&disasm->swept, operation);
	}
}

void disasm_blocks(struct disasm *disasm, const struct code *code, basic_block_vec *blocks)
{
	struct code function = {code->bytes, MIN(code->size, (size_t)UINT32_MAX), code->address};
	sweep(disasm, &function);

	blocks->count = 0;
	uint32_t offset = 0;
	bool open = false;
	vec_for_each(operation, &disasm->swept) {
		if (!open || !operation->size || bitmap_has(&disasm->targets, offset))
			vec_push(blocks, (struct basic_block){.start = offset, .last = offset});
		open = operation->size && operation->kind == BRANCH_NONE;
		if (!operation->size) {
			offset = (uint32_t)operation->target;
			continue;
		}
		struct basic_block *block = &blocks->items[blocks->count - 1];
		block->last = offset;
		block->instructions++;
		block->kind = operation->kind;
		block->target = operation->target;
		offset += operation->size;
	}
}

uint64_t disasm_shape(struct disasm *disasm, const struct code *code, uint64_t start, uint64_t last)
{
	uint64_t hash = 0;
	for (uint64_t address = start; address >= start && address <= last;) {
		struct operation operation = decode(disasm, code, address);
		if (!operation.size)
			return hash_mix(hash, SHAPE_PADDING);
		if (operation.shape != SHAPE_PADDING)
			hash = hash_mix(hash, operation.shape);
		address += operation.size;
	}
	return hash;
}
