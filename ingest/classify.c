/* Judges branches and ranges by the instructions, or, without them, by what was recorded. */
#include "ingest/classify.h"

#include "base/text.h"

enum {
	/* No compiler emits more straight-line code; the limit also bounds a walk through junk. */
	LONGEST_RANGE = 1 << 20,
	/* Without the code, a longer distance is more likely a gap in the stack. */
	LONGEST_UNSEEN_RANGE = 1 << 14,
	PAGE_SHIFT = 12,
	HUGE_PAGE_SHIFT = 21,
	/* A range that failed, in the index of stretches: this plus the reason. */
	FIRST_FAILURE = 0x7fffff00,
};

static struct seen_module *module_of(const struct classifier *classifier, const struct place *place)
{
	return &classifier->modules.list.items[place->at.module];
}

/* The decoder and the code at `place`, or NULL if its instructions cannot be seen. */
static struct disasm *code_at(struct classifier *classifier, const struct place *place,
			      struct code *code)
{
	const struct binary *binary = module_of(classifier, place)->binary;
	enum isa isa = binary ? binary_info(binary)->isa : ISA_UNKNOWN;
	if (isa == ISA_UNKNOWN)
		return NULL;
	*code = binary_code(binary, place->at.address);
	if (code->size && !classifier->decoders[isa])
		classifier->decoders[isa] = disasm_create(isa);
	return code->size ? classifier->decoders[isa] : NULL;
}

static bool is_patched(const struct classifier *classifier, const struct place *place)
{
	return binary_info(module_of(classifier, place)->binary)->patched;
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

static bool explains(const struct instruction *instruction, const struct place *from,
		     const struct place *to)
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

static const struct symbol *symbol_at(const struct classifier *classifier,
				      const struct place *place)
{
	const struct binary *binary = module_of(classifier, place)->binary;
	return binary ? binary_symbol_at(binary, place->at.address) : NULL;
}

/* At boot the kernel turns a branch to a thunk into what the thunk stands for, where that is safe.
 */
static enum branch_kind kind_without_thunk(const struct classifier *classifier,
					   const struct place *from,
					   const struct instruction *instruction)
{
	const struct symbol *thunk =
		is_direct(instruction->kind)
			? binary_symbol_at(module_of(classifier, from)->binary, instruction->target)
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
static enum branch_kind branch_kind_of(struct classifier *classifier, const struct raw_step *raw,
				       const struct place *from, const struct place *to,
				       struct edge *edge)
{
	enum branch_kind recorded = recorded_kind(raw);
	if (recorded == BRANCH_INTERRUPT)
		return recorded;
	struct code code;
	struct instruction instruction;
	struct disasm *decoder = code_at(classifier, from, &code);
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
	if (is_patched(classifier, from))
		return decoded && recorded == BRANCH_UNKNOWN
			       ? kind_without_thunk(classifier, from, &instruction)
			       : recorded;
	/* An instruction that is started again, as after a fault, seems to branch to itself. */
	edge->contradicted = to->mapped && !to->in_kernel && raw->to != raw->from;
	return BRANCH_INTERRUPT;
}

/* The rule that docs/concepts.md states. Chain ids rest on it. */
static bool cuts_after(const struct classifier *classifier, const struct edge *edge,
		       const struct place *from, const struct place *to)
{
	const struct symbol *source = symbol_at(classifier, from),
			    *target = symbol_at(classifier, to);
	bool to_entry = target && target->is_entry && target->address == to->at.address;
	bool same_function = source && target && from->at.module == to->at.module &&
			     source->owner == target->owner;
	switch (edge->kind) {
	case BRANCH_COND:
	case BRANCH_JUMP:
		return edge->backward && !(to_entry && !same_function);
	case BRANCH_INDIRECT_JUMP:
		return !(source && source->is_plt);
	case BRANCH_CALL:
	case BRANCH_INDIRECT_CALL:
		return to_entry && same_function;
	case BRANCH_UNKNOWN:
		return edge->backward;
	default:
		return true;
	}
}

static uint32_t find_edge(struct classifier *classifier, const struct raw_step *raw,
			  const struct place *from, const struct place *to)
{
	uint64_t differing = raw->from ^ raw->to;
	struct edge edge = {
		.from = from->at,
		.to = to->at,
		.backward = raw->to <= raw->from,
		.cross_2m = differing >> HUGE_PAGE_SHIFT != 0,
		.cross_4k = differing >> PAGE_SHIFT != 0 && differing >> HUGE_PAGE_SHIFT == 0,
	};
	uint64_t traits = (uint64_t)recorded_kind(raw) << 3 | (uint64_t)edge.backward << 2 |
			  (uint64_t)edge.cross_2m << 1 | edge.cross_4k;
	uint64_t key = location_hash(location_hash(hash_mix(0, traits), from->at), to->at);
	uint32_t index =
		map_get_or_put(&classifier->edge_index, key, (uint32_t)classifier->edges.count);
	if (index < classifier->edges.count)
		return index;

	edge.kind = branch_kind_of(classifier, raw, from, to, &edge);
	/* An unexplained change of privilege may be a system call, but is as often an interrupt. */
	edge.interrupts = edge.kind == BRANCH_INTERRUPT || edge.kind == BRANCH_INTERRUPT_RETURN ||
			  (edge.kind == BRANCH_UNKNOWN &&
			   (!from->mapped || from->in_kernel != to->in_kernel));
	edge.cuts = !edge.interrupts && cuts_after(classifier, &edge, from, to);
	vec_push(&classifier->edges, edge);
	return index;
}

/* NOT_DROPPED if execution can run straight from `start` to the instruction at `end`. */
static unsigned validate(struct classifier *classifier, const struct place *start,
			 const struct place *end, uint32_t *instructions)
{
	*instructions = 0;
	if (!start->mapped || !end->mapped)
		return DROP_UNMAPPED;
	uint64_t length = end->at.address - start->at.address;
	if (start->at.module != end->at.module || end->at.address < start->at.address ||
	    length > LONGEST_RANGE)
		return DROP_NOT_STRAIGHT;
	struct code code;
	struct disasm *decoder = code_at(classifier, start, &code);
	if (decoder) {
		struct walk walk = disasm_walk(decoder, &code, start->at.address, end->at.address);
		if (walk.verdict == WALK_STRAIGHT) {
			*instructions = walk.instructions;
			return NOT_DROPPED;
		}
		if (!is_patched(classifier, start))
			return walk.verdict == WALK_UNDECODABLE ? DROP_UNDECODABLE
								: DROP_NOT_STRAIGHT;
	}
	return length <= LONGEST_UNSEEN_RANGE ? NOT_DROPPED : DROP_NOT_STRAIGHT;
}

/* The stretch's index, or FIRST_FAILURE plus the reason why there is none. */
static uint32_t find_stretch(struct classifier *classifier, const struct place *start,
			     const struct place *end)
{
	uint64_t key = location_hash(location_hash(0, start->at), end->at);
	uint32_t index = map_get(&classifier->stretch_index, key);
	if (index != NO_INDEX)
		return index;
	struct stretch stretch = {start->at, end->at.address, start->offset, 0};
	unsigned dropped = validate(classifier, start, end, &stretch.instructions);
	index = dropped == NOT_DROPPED ? (uint32_t)classifier->stretches.count
				       : FIRST_FAILURE + dropped;
	if (dropped == NOT_DROPPED)
		vec_push(&classifier->stretches, stretch);
	map_put(&classifier->stretch_index, key, index);
	return index;
}

uint32_t classify_step(struct classifier *classifier, const struct space *space,
		       const struct raw_step *raw)
{
	struct place from = modules_locate(&classifier->modules, space, raw->from);
	struct place to = modules_locate(&classifier->modules, space, raw->to);
	struct step step = {find_edge(classifier, raw, &from, &to), NO_INDEX, NOT_DROPPED};
	if (raw->start) {
		struct place start = modules_locate(&classifier->modules, space, raw->start);
		uint32_t found = find_stretch(classifier, &start, &from);
		if (found >= FIRST_FAILURE)
			step.dropped = (uint8_t)(found - FIRST_FAILURE);
		else if (classifier->edges.items[step.edge].kind == BRANCH_INTERRUPT)
			step.dropped = DROP_INTERRUPTED;
		else
			step.stretch = found;
	}
	uint64_t what_led =
		step.stretch == NO_INDEX ? FIRST_FAILURE + (uint32_t)step.dropped : step.stretch;
	uint32_t index = map_get_or_put(&classifier->step_index, what_led << 32 | step.edge,
					(uint32_t)classifier->steps.count);
	if (index == classifier->steps.count)
		vec_push(&classifier->steps, step);
	return index;
}

uint32_t classify_probe(struct classifier *classifier, const struct space *space, uint64_t ip,
			uint64_t bound, bool follows)
{
	struct place at = modules_locate(&classifier->modules, space, ip);
	struct probe probe = {.ip = at.at};
	if (bound) {
		struct place other = modules_locate(&classifier->modules, space, bound);
		uint32_t instructions;
		probe.straight = validate(classifier, follows ? &at : &other,
					  follows ? &other : &at, &instructions) == NOT_DROPPED;
		probe.bound = probe.straight ? other.at.address : 0;
	}
	uint64_t key = hash_mix(location_hash(hash_mix(0, probe.straight), probe.ip), probe.bound);
	uint32_t index =
		map_get_or_put(&classifier->probe_index, key, (uint32_t)classifier->probes.count);
	if (index == classifier->probes.count)
		vec_push(&classifier->probes, probe);
	return index;
}

void classifier_free(struct classifier *classifier)
{
	for (size_t isa = 0; isa < ISA_COUNT; isa++)
		disasm_destroy(STEAL(classifier->decoders[isa]));
	vec_free(&classifier->edges);
	vec_free(&classifier->stretches);
	vec_free(&classifier->steps);
	vec_free(&classifier->probes);
	map_free(&classifier->edge_index);
	map_free(&classifier->stretch_index);
	map_free(&classifier->step_index);
	map_free(&classifier->probe_index);
	modules_free(&classifier->modules);
}
