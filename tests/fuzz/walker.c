/* Fuzzes disasm/. The first byte picks the instruction set and the address; the rest is code. */
#undef NDEBUG
#include <assert.h>

#include "disasm/disasm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A block decodes again to the same instructions, and can be walked. Returns where it ends. */
static size_t check_block(struct disasm *disasm, const struct code *code,
			  const struct basic_block *block)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	struct instruction instruction = {0};
	size_t offset = block->start;
	for (uint32_t i = 0; i < block->instructions; i++) {
		assert(instruction.kind == BRANCH_NONE);
		bool decoded = disasm_decode(disasm, code, code->address + offset, &instruction);
		assert(decoded && instruction.size > 0 && instruction.size <= 15);
		offset += instruction.size;
		assert(offset <= code->size);
		text.size = 0;
		disasm_text(disasm, code, &instruction, &text);
		assert(text.size > 0);
	}
	uint64_t start = code->address + block->start, last = code->address + block->last;
	assert(instruction.address == last && instruction.kind == block->kind &&
	       instruction.target == block->target);
	struct walk walk = disasm_walk(disasm, code, start, last);
	assert(last < start ||
	       (walk.verdict == WALK_STRAIGHT && walk.instructions == block->instructions));
	return offset;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t addresses[] = {0, 0x401000, 0xfffffff0, UINT64_MAX - 15};
	if (size < 3)
		return 0;
	enum isa isa = (enum isa)(ISA_X86_64 + (data[0] & 15) % 3);
	struct code code = {data + 3, size - 3, addresses[data[0] >> 6]};
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(isa);

	/* Any two addresses, in the code or not. */
	uint64_t start = code.address + data[1] - 8, last = code.address + data[2] - 8;
	disasm_walk(disasm, &code, start, last);
	uint64_t shape = disasm_shape(disasm, &code, start, last);

	AUTO_FREE basic_block_vec blocks = {0};
	disasm_blocks(disasm, &code, &blocks);
	size_t end = 0;
	bool exact = true;
	vec_for_each(block, &blocks) {
		assert(exact ? block->start == end : block->start >= end);
		exact = block->instructions > 0;
		end = exact ? check_block(disasm, &code, block) : block->start + 1;
	}
	assert(exact ? end == code.size : end <= code.size);

	/* What the decoder has remembered since changes no answer. */
	uint64_t again = disasm_shape(disasm, &code, start, last);
	assert(again == shape);
	return 0;
}
