/* libdwfl could do this too, but it reads the rules anew for every frame of every sample. */
#include "ingest/dwarf/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "ingest/dwarf/frame_rules.h"

enum { EXPRESSION_DEPTH = 8, PERF_REGISTERS = 33, UNUSED = FRAME_REGISTERS };

/* Registers have DWARF's numbers. */
struct calling_convention {
	uint8_t word_size, ip, stack_pointer, frame_pointer;
	uint8_t address_bits; /* arm64 may sign return addresses in the others */
	uint8_t perf_count, of_perf[PERF_REGISTERS];
};

static const struct calling_convention conventions[ISA_COUNT] = {
	[ISA_X86_64] = {8, 16, 7, 6, 64, 24, {0,      3,      2,      1,      4,      5,
					      6,      7,      16,     UNUSED, UNUSED, UNUSED,
					      UNUSED, UNUSED, UNUSED, UNUSED, 8,      9,
					      10,     11,     12,     13,     14,     15}},
	[ISA_I386] = {4, 8, 4, 5, 32, 9, {0, 3, 1, 2, 6, 7, 5, 4, 8}},
	[ISA_ARM64] = {8, 32, 31, 29, 48, 33, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}},
};

struct unwinder {
	struct frame_rules rules;
};

/* The registers in one frame. */
struct frame_state {
	const struct unwind_target *target;
	const struct calling_convention *convention;
	uint64_t values[FRAME_REGISTERS];
	uint64_t known; /* a bit for each */
};

struct unwinder *unwinder_create(void)
{
	return xcalloc(1, sizeof(struct unwinder));
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (unwinder)
		frame_rules_free(&unwinder->rules);
	free(unwinder);
}

static bool get_register(const struct frame_state *state, uint64_t number, uint64_t *ret)
{
	if (number >= FRAME_REGISTERS || !(state->known >> number & 1))
		return false;
	*ret = state->values[number];
	return true;
}

static void set_register(struct frame_state *state, uint32_t number, bool known, uint64_t value)
{
	state->values[number] = value;
	state->known = (state->known & ~(UINT64_C(1) << number)) | (uint64_t)known << number;
}

static bool read_word(const struct frame_state *state, uint64_t address, uint64_t *ret)
{
	*ret = 0;
	return state->target->read(state->target->context, address, state->convention->word_size,
				   ret);
}

/* For an operation that takes nothing from the stack. False for any other. */
static bool operand(const struct frame_state *state, const Dwarf_Op *operation, uint64_t *ret)
{
	unsigned atom = operation->atom;
	bool numbered = atom == DW_OP_bregx || atom == DW_OP_regx;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		*ret = atom - DW_OP_lit0;
		return true;
	}
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
		*ret = operation->number;
		return true;
	}
	if ((!numbered && (atom < DW_OP_breg0 || atom > DW_OP_breg31)) ||
	    !get_register(state, numbered ? operation->number : atom - DW_OP_breg0, ret))
		return false;
	if (atom != DW_OP_regx)
		*ret += numbered ? operation->number2 : operation->number;
	return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* It knows the operations that compilers, linkers and libc's assembly put in these rules. */
static bool evaluate(const struct frame_state *state, struct frame_expression expression,
		     uint64_t frame_address, uint64_t *ret)
{
	uint64_t stack[EXPRESSION_DEPTH];
	size_t depth = 0;
	for (size_t i = 0; i < expression.count; i++) {
		const Dwarf_Op *operation = &expression.operations[i];
		if (depth == EXPRESSION_DEPTH)
			return false;
		if (operation->atom == DW_OP_call_frame_cfa) {
			stack[depth++] = frame_address;
		} else if (depth && operation->atom == DW_OP_plus_uconst) {
			stack[depth - 1] += operation->number;
		} else if (depth && operation->atom == DW_OP_deref) {
			if (!read_word(state, stack[depth - 1], &stack[depth - 1]))
				return false;
		} else if (operand(state, operation, &stack[depth])) {
			depth++;
		} else if (depth > 1 &&
			   combine(operation->atom, &stack[depth - 2], stack[depth - 1])) {
			depth--;
		} else if (operation->atom != DW_OP_stack_value) {
			return false;
		}
	}
	*ret = depth ? stack[depth - 1] : 0;
	return depth;
}

static bool recover_register(const struct frame_state *state, struct frame_expression where,
			     uint64_t frame_address, uint64_t *ret)
{
	if (!evaluate(state, where, frame_address, ret))
		return false;
	unsigned last = where.operations[where.count - 1].atom;
	return last == DW_OP_stack_value || last == DW_OP_regx || read_word(state, *ret, ret);
}

static bool step_by_rule(struct frame_state *state, const struct frame_rule *rule)
{
	const struct calling_convention *convention = state->convention;
	uint64_t frame_address, values[FRAME_REGISTERS], ip = 0;
	bool known[FRAME_REGISTERS];
	if (!evaluate(state, rule->frame_address, 0, &frame_address))
		return false;
	for (uint32_t i = 0; i < rule->saved_count; i++) {
		values[i] = 0;
		known[i] = recover_register(state, rule->saved[i].where, frame_address, &values[i]);
	}
	uint64_t stack_pointer = state->values[convention->stack_pointer];
	set_register(state, convention->stack_pointer, true, frame_address);
	/* After an epilogue's pop the rules may still name the slot, which is not in a copy. */
	for (uint32_t i = 0; i < rule->saved_count; i++)
		if (known[i] || rule->saved[i].number == rule->return_register)
			set_register(state, rule->saved[i].number, known[i], values[i]);
	bool returns = get_register(state, rule->return_register, &ip);
	bool moves = frame_address > stack_pointer || rule->is_signal ||
		     (frame_address == stack_pointer && ip != state->values[convention->ip]);
	set_register(state, convention->ip, returns, ip);
	return returns && moves;
}

static bool step_by_frame_pointer(struct frame_state *state, bool may_change_stack)
{
	const struct calling_convention *convention = state->convention;
	uint64_t frame;
	if (!get_register(state, convention->frame_pointer, &frame) ||
	    (frame < state->values[convention->stack_pointer] && !may_change_stack))
		return false;
	state->values[convention->stack_pointer] = frame + 2 * (uint64_t)convention->word_size;
	return read_word(state, frame, &state->values[convention->frame_pointer]) &&
	       read_word(state, frame + convention->word_size, &state->values[convention->ip]);
}

/*
 * Go's runtime allocates and collects on another stack. Frame pointers lead back from there, and
 * rules do not. So rules serve only for a sampled function that has not set up its frame.
 */
static bool has_go_frame(const struct frame_state *state, const struct frame_rule *rule,
			 bool is_innermost)
{
	uint64_t frame_address;
	if (!rule->is_go || state->target->isa != ISA_X86_64)
		return false;
	return !is_innermost || (evaluate(state, rule->frame_address, 0, &frame_address) &&
				 state->values[state->convention->frame_pointer] ==
					 frame_address - 2 * sizeof frame_address);
}

static void load_registers(struct frame_state *state)
{
	const unsigned char *next = state->target->registers;
	for (size_t bit = 0; bit < state->convention->perf_count; bit++) {
		uint64_t value;
		if (!(state->target->register_mask >> bit & 1))
			continue;
		memcpy(&value, next, sizeof value);
		next += sizeof value;
		if (state->convention->of_perf[bit] != UNUSED)
			set_register(state, state->convention->of_perf[bit], true, value);
	}
}

size_t unwind_stack(struct unwinder *unwinder, const struct unwind_target *target,
		    uint64_t *addresses, size_t most)
{
	struct frame_state state = {.target = target, .convention = &conventions[target->isa]};
	load_registers(&state);
	size_t count = 0;
	uint64_t ip, own_address;
	for (bool after_call = false;
	     count < most && get_register(&state, state.convention->ip, &ip) && ip;) {
		addresses[count++] = ip &= UINT64_MAX >> (64 - state.convention->address_bits);
		/* A call that never returns may be the last instruction of its function. */
		const struct binary *binary =
			target->locate(target->context, ip - after_call, &own_address);
		const struct frame_rule *rule =
			binary && binary_info(binary)->isa == target->isa
				? frame_rules_find(&unwinder->rules, binary, own_address)
				: NULL;
		bool in_go = rule && has_go_frame(&state, rule, count == 1);
		if (!(rule && !in_go ? step_by_rule(&state, rule)
				     : step_by_frame_pointer(&state, in_go)))
			break;
		after_call = !rule || !rule->is_signal;
	}
	return count;
}

static bool saves(const struct frame_rule *rule, uint32_t number)
{
	for (uint32_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number)
			return true;
	return false;
}

enum frame_pointer unwind_frame_pointer(struct unwinder *unwinder, const struct binary *binary,
					uint64_t address)
{
	enum isa isa = binary_info(binary)->isa;
	const struct calling_convention *convention = &conventions[isa];
	const struct frame_rule *rule = frame_rules_find(&unwinder->rules, binary, address);
	if (isa == ISA_UNKNOWN || !rule || !rule->frame_address.count)
		return FRAME_POINTER_UNKNOWN;
	const Dwarf_Op *base = rule->frame_address.operations;
	if (base->atom == DW_OP_breg0 + convention->frame_pointer ||
	    (base->atom == DW_OP_bregx && base->number == convention->frame_pointer))
		return FRAME_POINTER_OWN;
	/* With nothing but the return address on the stack, all registers are the caller's. */
	if (base->atom == DW_OP_bregx && base->number2 <= convention->word_size)
		return FRAME_POINTER_INHERITED;
	if (rule->is_go)
		return FRAME_POINTER_OWN;
	if (!saves(rule, convention->frame_pointer))
		return FRAME_POINTER_INHERITED;
	/* arm64's rules go by the stack pointer even in a function that has a frame record. */
	return isa == ISA_ARM64 ? FRAME_POINTER_OWN : FRAME_POINTER_REUSED;
}
