/* Goes by the assembly text, in which an operand is registers and numbers on any processor. */
#include "disasm/effects.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "disasm/isa.h"

/* A program that is linked to a fixed address starts here at the lowest, and is no larger. */
enum { LOWEST_FIXED_ADDRESS = 0x400000, LARGEST_PROGRAM = 1 << 27 };

struct effect_reader {
	const struct isa_ops *ops;
	uint64_t address;
	uint64_t page_registers; /* a bit for each that has held the start of an address */
};

/* Whether a list of isa_ops has the word. */
static bool is_listed(const char *list, const char *word, size_t length)
{
	for (const char *at = list; (at = memmem(at, strlen(at), word, length)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static bool only_copies(const struct isa_ops *ops, const char *mnemonic, size_t length)
{
	while (length && !is_listed(ops->copies, mnemonic, length))
		length--;
	return length;
}

static uint64_t register_bit(const char *word, size_t length)
{
	return UINT64_C(1) << hash_bytes(word, length) % 64;
}

static size_t word_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]))
		length++;
	return length;
}

struct operand_reading {
	uint64_t constants; /* a hash of its numbers, but for addresses */
	uint64_t registers;
	bool in_memory, on_stack, is_address;
};

static void read_word(const struct effect_reader *reader, const char *word, size_t length,
		      bool negative, struct operand_reading *operand)
{
	const struct isa_ops *ops = reader->ops;
	if (isdigit((unsigned char)*word)) {
		uint64_t value = strtoull(word, NULL, 0);
		if (reader->address < LOWEST_FIXED_ADDRESS || value < LOWEST_FIXED_ADDRESS ||
		    value - reader->address + LARGEST_PROGRAM > 2 * (uint64_t)LARGEST_PROGRAM)
			operand->constants += value ? hash_mix(0, negative ? -value : value) : 0;
		return;
	}
	operand->registers |= register_bit(word, length);
	operand->on_stack |= is_listed(ops->stack_pointers, word, length) ||
			     (negative && is_listed(ops->frame_pointers, word, length));
	operand->is_address |= is_listed(ops->program_counters, word, length);
}

/* Reads up to the next comma that is outside brackets. */
static struct operand_reading read_operand(const struct effect_reader *reader, const char **text)
{
	struct operand_reading operand = {0};
	bool in_brackets = false, negative = false;
	const char *at = *text;
	while (*at && (*at != ',' || in_brackets)) {
		size_t length = word_length(at);
		if (length)
			read_word(reader, at, length, negative, &operand);
		negative |= *at == '-';
		in_brackets = (in_brackets || strchr("([", *at)) && !strchr(")]", *at);
		operand.in_memory |= in_brackets;
		at += MAX(length, 1);
	}
	*text = at + (*at == ',');
	return operand;
}

static uint64_t effect_of_text(struct effect_reader *reader, const char *text)
{
	const size_t length = strcspn(text, " ");
	const char *rest = text + length;
	if (is_listed(reader->ops->page_load, text, length)) {
		reader->page_registers |= read_operand(reader, &rest).registers;
		return 0;
	}
	uint64_t constants = 0, registers = 0, accesses = 0;
	while (*rest) {
		struct operand_reading operand = read_operand(reader, &rest);
		if (operand.on_stack && !operand.in_memory)
			return 0;
		if (operand.on_stack)
			continue;
		constants += operand.is_address ? 0 : operand.constants;
		registers |= operand.registers;
		accesses += operand.in_memory;
	}
	if (!constants && !accesses && only_copies(reader->ops, text, length))
		return 0;
	return hash_mix(hash_mix(hash_bytes(text, length), accesses),
			registers & reader->page_registers ? 0 : constants);
}

/* Which way a branch goes, and whether a function ends in a return or a jump, is layout. */
static uint64_t effect_of_branch(enum branch_kind kind)
{
	return kind == BRANCH_JUMP || kind == BRANCH_RETURN ? 0 : hash_mix(0, kind);
}

void disasm_effects(struct disasm *disasm, const struct code *code, instruction_effect_vec *effects)
{
	struct effect_reader reader = {isa_ops_of(disasm_isa(disasm)), code->address, 0};
	CLEANUP(buffer_free) struct buffer text = {0};
	struct instruction instruction;
	effects->count = 0;
	for (uint64_t at = code->address; disasm_decode(disasm, code, at, &instruction);
	     at += instruction.size) {
		struct instruction_effect effect = {.offset = (uint32_t)(at - code->address)};
		if (instruction.kind != BRANCH_NONE) {
			effect.hash = effect_of_branch(instruction.kind);
		} else if (disasm_shape(disasm, code, at, at)) {
			text.size = 0;
			disasm_text(disasm, code, &instruction, &text);
			effect.hash = effect_of_text(&reader, buffer_text(&text));
		}
		effect.shape = effect.hash ? (uint32_t)disasm_shape(disasm, code, at, at) : 0;
		vec_push(effects, effect);
	}
}
