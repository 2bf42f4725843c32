/* Turns code bytes into instructions, branch kinds and basic blocks. */
#include "disasm/disasm.h"

#include <assert.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "disasm/isa.h"
#include "disasm/x86_lengths.h"

/* A branch, or with a size of 0 a stretch that cannot be decoded. */
struct block_end {
	struct operation operation;
	uint32_t offset;
};

struct disasm {
	const struct isa_ops *ops;
	struct capstone_handle capstone;
	struct map forms;
	uint8_t *x86_lengths; /* for x86-64, once code is stepped through */
	/* For disasm_blocks(), kept to save allocations. */
	VEC(bool) starts_block; /* by offset, and one more */
	VEC(uint32_t) offsets;	/* of the instructions */
	VEC(uint32_t) branches; /* the offsets of those that are not yet in `ends` */
	VEC(struct block_end) ends;
	VEC(uint32_t) firsts; /* of each block, in `offsets` */
};

struct disasm *disasm_create(enum isa isa)
{
	if (!isa_ops_of(isa))
		return NULL;
	struct disasm *disasm = xcalloc(1, sizeof *disasm);
	disasm->ops = isa_ops_of(isa);
	disasm->capstone.isa = isa;
	return disasm;
}

void disasm_destroy(struct disasm *disasm)
{
	if (!disasm)
		return;
	capstone_free(&disasm->capstone);
	map_free(&disasm->forms);
	free(disasm->x86_lengths);
	vec_free(&disasm->starts_block);
	vec_free(&disasm->firsts);
	vec_free(&disasm->offsets);
	vec_free(&disasm->branches);
	vec_free(&disasm->ends);
	free(disasm);
}

struct disasm *decoders_get(struct decoders *decoders, enum isa isa)
{
	if (!decoders->by_isa[isa])
		decoders->by_isa[isa] = disasm_create(isa);
	return decoders->by_isa[isa];
}

void decoders_free(struct decoders *decoders)
{
	for (size_t isa = 0; isa < ISA_COUNT; isa++)
		disasm_destroy(STEAL(decoders->by_isa[isa]));
}

enum isa disasm_isa(const struct disasm *disasm)
{
	return disasm->capstone.isa;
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
	return disasm->ops->decode(&disasm->capstone, &disasm->forms, code->bytes + offset,
				   code->size - (size_t)offset, address);
}

static struct operation decode_and_learn(struct disasm *disasm, const struct code *code,
					 uint64_t address)
{
	struct operation operation = decode(disasm, code, address);
	uint64_t offset = address - code->address;
	if (disasm->ops->caches_lengths && operation.size &&
	    code->size - offset >= X86_LENGTH_WINDOW) {
		if (!disasm->x86_lengths)
			disasm->x86_lengths = xcalloc_touched(X86_LENGTH_ENTRIES, 1);
		x86_learn(disasm->x86_lengths, code->bytes + offset, operation);
	}
	return operation;
}

/* As decode(), but without the shape. */
__attribute__((always_inline)) static inline struct operation
measure(struct disasm *disasm, const struct code *code, uint64_t address)
{
	uint64_t offset = address - code->address;
	if (disasm->x86_lengths && offset < code->size &&
	    code->size - offset >= X86_LENGTH_WINDOW) {
		struct operation operation =
			x86_recall(disasm->x86_lengths, code->bytes + offset, address);
		if (operation.size)
			return operation;
	}
	return decode_and_learn(disasm, code, address);
}

bool disasm_decode(struct disasm *disasm, const struct code *code, uint64_t address,
		   struct instruction *ret)
{
	struct operation operation = measure(disasm, code, address);
	if (!operation.size)
		return false;
	*ret = (struct instruction){address, operation.target, operation.size, operation.kind};
	return true;
}

void disasm_text(struct disasm *disasm, const struct code *code,
		 const struct instruction *instruction, struct buffer *text)
{
	assert(instruction->address - code->address + instruction->size <= code->size);
	struct code own = {code->bytes + (instruction->address - code->address), instruction->size,
			   instruction->address};
	const cs_insn *decoded = capstone_decode(&disasm->capstone, own);
	if (decoded && decoded->size == own.size) {
		buffer_printf(text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
			      decoded->op_str);
	} else if (disasm->ops->word_size == sizeof(uint32_t)) {
		struct cursor word = cursor_over(own.bytes, own.size);
		buffer_printf(text, ".inst 0x%08x", cursor_u32(&word));
	} else {
		for (size_t i = 0; i < own.size; i++)
			buffer_printf(text, "%s0x%02x", i ? ", " : ".byte ", own.bytes[i]);
	}
}

static bool may_fall_through(enum branch_kind kind)
{
	return (1U << BRANCH_NONE | 1U << BRANCH_COND | 1U << BRANCH_SYSCALL) >> kind & 1;
}

struct walk disasm_walk(struct disasm *disasm, const struct code *code, uint64_t start,
			uint64_t last)
{
	if (last < start || (start | last) & (disasm->ops->word_size - 1U))
		return (struct walk){.verdict = WALK_MISALIGNED};
	uint32_t count = 1;
	for (uint64_t address = start;; count++) {
		struct operation operation = measure(disasm, code, address);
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

/*
 * Lists the instructions from `offset` on, and returns the end, or the offset of one that cannot be
 * decoded. Which of them is a branch is as good as random to the branch predictor, so nothing asks.
 */
static size_t sweep(struct disasm *disasm, const struct code *code, size_t offset)
{
	uint32_t *next = disasm->offsets.items + disasm->offsets.count;
	uint32_t *branch = disasm->branches.items;
	while (offset < code->size) {
		struct operation operation = measure(disasm, code, code->address + offset);
		*next++ = *branch = (uint32_t)offset;
		if (!operation.size)
			break;
		branch += operation.kind != BRANCH_NONE;
		offset += operation.size;
	}
	disasm->offsets.count = (size_t)(next - disasm->offsets.items);
	disasm->branches.count = (size_t)(branch - disasm->branches.items);
	return offset;
}

static void follow_branches(struct disasm *disasm, const struct code *code)
{
	bool *starts_block = disasm->starts_block.items;
	vec_for_each(offset, &disasm->branches) {
		struct operation operation = measure(disasm, code, code->address + *offset);
		uint64_t jumps = (1U << BRANCH_COND | 1U << BRANCH_JUMP) >> operation.kind & 1;
		uint64_t target = (operation.target - code->address) | (jumps - 1);
		starts_block[MIN(target, code->size)] = true;
		starts_block[*offset + operation.size] = true;
		vec_push(&disasm->ends, (struct block_end){operation, *offset});
	}
}

static void find_ends(struct disasm *disasm, const struct code *code)
{
	disasm->starts_block.count = disasm->offsets.count = 0;
	disasm->branches.count = disasm->ends.count = 0;
	vec_extend_to(&disasm->starts_block, code->size + 1);
	vec_reserve(&disasm->offsets, code->size);
	vec_reserve(&disasm->branches, code->size);
	bool *starts_block = disasm->starts_block.items;
	starts_block[0] = true;
	for (size_t offset = 0; offset < code->size;) {
		offset = sweep(disasm, code, offset);
		follow_branches(disasm, code);
		if (offset == code->size)
			break;
		vec_push(&disasm->ends, (struct block_end){.offset = (uint32_t)offset});
		starts_block[offset++] = true;
		while (offset < code->size && !starts_block[offset])
			offset++;
	}
	vec_push(&disasm->ends, (struct block_end){.offset = UINT32_MAX});
}

static void find_firsts(struct disasm *disasm)
{
	const uint32_t *offsets = disasm->offsets.items, count = (uint32_t)disasm->offsets.count;
	const bool *starts_block = disasm->starts_block.items;
	disasm->firsts.count = 0;
	vec_reserve(&disasm->firsts, (size_t)count + 1);
	uint32_t *next = disasm->firsts.items;
	for (uint32_t i = 0; i < count; i++) {
		*next = i;
		next += starts_block[offsets[i]];
	}
	*next = count;
	disasm->firsts.count = (size_t)(next - disasm->firsts.items);
}

void disasm_blocks(struct disasm *disasm, const struct code *code, basic_block_vec *blocks)
{
	find_ends(disasm,
		  &(struct code){code->bytes, MIN(code->size, (size_t)UINT32_MAX), code->address});
	find_firsts(disasm);
	blocks->count = 0;
	static const struct operation runs_on = {.size = 1};
	const struct block_end *end = disasm->ends.items;
	vec_for_each(first, &disasm->firsts) {
		uint32_t last = disasm->offsets.items[first[1] - 1];
		const struct operation *operation =
			end->offset == last ? &end->operation : &runs_on;
		end += end->offset == last;
		vec_push(blocks, (struct basic_block){disasm->offsets.items[*first], last,
						      operation->size ? first[1] - first[0] : 0,
						      operation->kind, operation->target});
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

unsigned disasm_condition(enum isa isa, const unsigned char *bytes, size_t size)
{
	const struct isa_ops *ops = isa_ops_of(isa);
	return ops && size >= ops->word_size ? ops->condition(bytes, size) : NO_CONDITION;
}

uint32_t disasm_opening(enum isa isa, const unsigned char *bytes, uint32_t size)
{
	const struct isa_ops *ops = isa_ops_of(isa);
	return ops && size >= ops->word_size ? ops->opening(bytes, size) : 0;
}
