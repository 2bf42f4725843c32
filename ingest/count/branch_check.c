/* Checks branches and ranges by the instructions, or, without them, by what was recorded. */
#include "ingest/count/branch_check.h"

#include "base/text.h"

enum {
	/* No compiler emits more straight-line code; the limit also bounds a walk through junk. */
	LONGEST_RANGE = 1 << 20,
	/* Without the code, a longer distance is more likely a gap in the stack. */
	LONGEST_UNSEEN_RANGE = 1 << 14,
	PAGE_SHIFT = 12,
	HUGE_PAGE_SHIFT = 21,
};

/* The decoder and the code at `place`, or NULL if its instructions cannot be seen. */
static struct disasm *code_at(struct decoders *decoders, const struct located *place,
			      struct code *code)
{
	enum isa isa = place->binary ? binary_info(place->binary)->isa : ISA_UNKNOWN;
	if (isa == ISA_UNKNOWN)
		return NULL;
	*code = binary_code(place->binary, place->at.address);
	return code->size ? decoders_get(decoders, isa) : NULL;
}

static bool is_patched(const struct located *place)
{
	return binary_info(place->binary)->patched;
}

static bool is_arm64(const struct located *place)
{
	return place->binary && binary_info(place->binary)->isa == ISA_ARM64;
}

static enum branch_kind recorded_kind(const struct raw_step *raw)
{
	/* In the order of the kernel's PERF_BR_* values. 14 only says "outside a transaction". */
	static const enum branch_kind kinds[16] = {
		BRANCH_UNKNOWN,	  BRANCH_COND,		BRANCH_JUMP,	BRANCH_INDIRECT_JUMP,
		BRANCH_CALL,	  BRANCH_INDIRECT_CALL, BRANCH_RETURN,	BRANCH_SYSCALL,
		BRANCH_SYSRET,	  BRANCH_CALL,		BRANCH_RETURN,	BRANCH_INTERRUPT_RETURN,
		BRANCH_INTERRUPT, BRANCH_INTERRUPT,	BRANCH_UNKNOWN, BRANCH_INTERRUPT,
	};
	return raw->aborted ? BRANCH_INTERRUPT : kinds[raw->recorded_type & 15];
}

static bool is_direct(enum branch_kind kind)
{
	return kind == BRANCH_COND || kind == BRANCH_JUMP || kind == BRANCH_CALL;
}

static bool explains(const struct instruction *instruction, const struct located *from,
		     const struct located *to)
{
	/* A text relocation, as in i386 code built without -fPIC, fills in a call's target. */
	if (instruction->kind == BRANCH_CALL && instruction->target == from->at.address + 1)
		return to->mapped && to->in_kernel == from->in_kernel;
	if (is_direct(instruction->kind))
		return to->at.module == from->at.module && to->at.address == instruction->target;
	if (to->in_kernel && !from->in_kernel)
		return instruction->kind == BRANCH_SYSCALL;
	return instruction->kind != BRANCH_NONE;
}

static const struct symbol *symbol_at(const struct located *place)
{
	return place->binary ? binary_symbol_at(place->binary, place->at.address) : NULL;
}

/*
 * At boot the kernel turns a branch to a thunk into what the thunk stands for, where that is safe.
 */
static enum branch_kind kind_without_thunk(const struct located *from,
					   const struct instruction *instruction)
{
	const struct symbol *thunk = is_direct(instruction->kind)
					     ? binary_symbol_at(from->binary, instruction->target)
					     : NULL;
	if (!thunk || !thunk->name)
		return BRANCH_UNKNOWN;
	bool is_call = instruction->kind == BRANCH_CALL;
	if (text_starts_with(thunk->name, "__x86_indirect_thunk_"))
		return is_call ? BRANCH_INDIRECT_CALL : BRANCH_INDIRECT_JUMP;
	return !is_call && text_equal(thunk->name, "__x86_return_thunk") ? BRANCH_RETURN
									 : BRANCH_UNKNOWN;
}

/* It also notes in `edge` whether the code bears the branch out. */
static enum branch_kind branch_kind_of(struct decoders *decoders, const struct raw_step *raw,
				       const struct located *from, const struct located *to,
				       struct edge *edge)
{
	enum branch_kind recorded = recorded_kind(raw);
	if (recorded == BRANCH_INTERRUPT)
		return recorded;
	struct code code;
	struct instruction instruction;
	struct disasm *decoder = code_at(decoders, from, &code);
	if (!decoder)
		return recorded;
	bool decoded = disasm_decode(decoder, &code, from->at.address, &instruction);
	if (decoded && explains(&instruction, from, to)) {
		edge->confirmed = true;
		/* arm64 leaves the kernel by one instruction, whatever the way in was. */
		bool is_sysret =
			instruction.kind == BRANCH_INTERRUPT_RETURN && recorded == BRANCH_SYSRET;
		return is_sysret ? recorded : instruction.kind;
	}
	bool is_barrier = decoded && instruction.kind == BRANCH_NONE && is_arm64(from) &&
			  raw->to == raw->from + instruction.size;
	if (is_patched(from) && !is_barrier)
		return decoded && recorded == BRANCH_UNKNOWN
			       ? kind_without_thunk(from, &instruction)
			       : recorded;
	edge->is_no_branch = raw->to == raw->from || is_barrier;
	edge->contradicted = to->mapped && !to->in_kernel && !edge->is_no_branch;
	return BRANCH_INTERRUPT;
}

/* Whether the target starts a function; if so, `*own` tells whether the branch is in that one. */
static bool enters_function(const struct located *from, const struct located *to, bool *own)
{
	const struct symbol *target = symbol_at(to);
	if (!target || !target->is_entry || target->address != to->at.address)
		return false;
	const struct symbol *source = from->at.module == to->at.module ? symbol_at(from) : NULL;
	*own = source && source->owner == target->owner;
	return true;
}

/* The rule that docs/concepts.md states. Chain ids rest on it. */
static bool cuts_after(const struct edge *edge, const struct located *from,
		       const struct located *to)
{
	bool own = false;
	switch (edge->kind) {
	case BRANCH_COND:
	case BRANCH_JUMP:
		return edge->backward && (!enters_function(from, to, &own) || own);
	case BRANCH_INDIRECT_JUMP: {
		const struct symbol *source = symbol_at(from);
		return !(source && source->is_plt);
	}
	case BRANCH_CALL:
	case BRANCH_INDIRECT_CALL:
		return enters_function(from, to, &own) && own;
	case BRANCH_UNKNOWN:
		return edge->backward;
	default:
		return true;
	}
}

void branch_check_source(struct decoders *decoders, const struct raw_step *raw,
			 struct located *from, const struct located *to)
{
	enum { SVC_SIZE = 4 };
	if (!to->in_kernel || from->in_kernel || !is_arm64(from))
		return;
	/* Without a type, an interrupt just after the call's return looks the same. */
	enum branch_kind recorded = recorded_kind(raw);
	if (recorded != BRANCH_SYSCALL && (recorded != BRANCH_UNKNOWN || raw->start == raw->from))
		return;
	struct code code;
	struct instruction before;
	struct disasm *decoder = code_at(decoders, from, &code);
	if (decoder && disasm_decode(decoder, &code, from->at.address - SVC_SIZE, &before) &&
	    before.kind == BRANCH_SYSCALL) {
		from->at.address -= SVC_SIZE;
		from->offset -= SVC_SIZE;
	}
}

struct edge branch_check_edge(struct decoders *decoders, const struct raw_step *raw,
			      const struct located *from, const struct located *to)
{
	uint64_t differing = raw->from ^ raw->to;
	struct edge edge = {
		.from = from->at,
		.to = to->at,
		.backward = raw->to <= raw->from,
		.cross_2m = differing >> HUGE_PAGE_SHIFT != 0,
		.cross_4k = differing >> PAGE_SHIFT != 0 && differing >> HUGE_PAGE_SHIFT == 0,
	};
	edge.kind = branch_kind_of(decoders, raw, from, to, &edge);
	/* An unexplained change of privilege may be a system call, but is as often an interrupt. */
	edge.interrupts = edge.kind == BRANCH_INTERRUPT || edge.kind == BRANCH_INTERRUPT_RETURN ||
			  (edge.kind == BRANCH_UNKNOWN &&
			   (!from->mapped || from->in_kernel != to->in_kernel));
	edge.cuts = !edge.interrupts && cuts_after(&edge, from, to);
	return edge;
}

unsigned branch_check_range(struct decoders *decoders, const struct located *start,
			    const struct located *end, uint32_t *instructions)
{
	*instructions = 0;
	if (!start->mapped || !end->mapped)
		return DROP_UNMAPPED;
	uint64_t length = end->at.address - start->at.address;
	if (start->at.module != end->at.module || end->at.address < start->at.address ||
	    length > LONGEST_RANGE)
		return DROP_NOT_STRAIGHT;
	struct code code;
	struct disasm *decoder = code_at(decoders, start, &code);
	if (decoder) {
		struct walk walk = disasm_walk(decoder, &code, start->at.address, end->at.address);
		if (walk.verdict == WALK_STRAIGHT) {
			*instructions = walk.instructions;
			return NOT_DROPPED;
		}
		if (!is_patched(start))
			return walk.verdict == WALK_UNDECODABLE ? DROP_UNDECODABLE
								: DROP_NOT_STRAIGHT;
	}
	return length <= LONGEST_UNSEEN_RANGE ? NOT_DROPPED : DROP_NOT_STRAIGHT;
}
