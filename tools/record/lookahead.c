/* Works out which branches a stopped x86-64 thread will take next, without running it. */
#include "tools/record/lookahead.h"

#include <linux/perf_event.h>

#include "ingest/perf/perf_writer.h"
#include "tools/record/integer.h"
#include "tools/record/vector.h"

enum { MAX_INSTRUCTION_SIZE = 15, MAX_STEPS = 1 << 16 };

/* An instruction that was emulated, and how many branches had been taken before it. */
struct emulated_step {
	uint64_t address;
	size_t branches;
};

void lookahead_begin(struct lookahead *lookahead, pid_t tid, struct cpu *cpu)
{
	if (!lookahead->disasm)
		lookahead->disasm = disasm_create(ISA_X86_64);
	shadow_reset(&lookahead->memory, tid);
	cpu->memory = &lookahead->memory;
}

static struct value is_taken(struct operands *op)
{
	enum { LOOP = 0xe2, JRCXZ = 0xe3, JZ = 0x74, JNZ = 0x75 };
	if (op->map == OPCODES_0F || op->opcode >> 4 == 7)
		return cpu_condition(op->cpu, op->opcode);
	if (op->opcode >> 4 != 0xe) /* xbegin */
		return UNKNOWN;
	unsigned size = op->short_address ? 4 : 8;
	struct value count = cpu_get(op->cpu, CPU_RCX, size);
	if (op->opcode == JRCXZ)
		return (struct value){count.bits == 0, count.known};
	struct value holds =
		op->opcode == LOOP ? KNOWN(1) : cpu_condition(op->cpu, op->opcode & 1 ? JZ : JNZ);
	count.bits--;
	cpu_set(op->cpu, CPU_RCX, size, count);
	return (struct value){count.bits && holds.bits, count.known && holds.known};
}

/* Where a taken branch leads. Far branches, and those with APX's prefix, are left unknown. */
static struct value take(struct operands *op, const struct instruction *branch)
{
	struct value target = KNOWN(branch->target);
	if (branch->kind == BRANCH_RETURN) {
		target = op->opcode <= 0xc3 ? cpu_pop(op->cpu) : UNKNOWN;
		op->cpu->registers[CPU_RSP] += operands_immediate(op, 2).bits;
	} else if (branch->kind == BRANCH_INDIRECT_JUMP || branch->kind == BRANCH_INDIRECT_CALL) {
		operands_read_modrm(op);
		target = op->opcode != 0xff || op->reg & 1 ? UNKNOWN : rm_get_sized(op, 8);
	}
	if (branch->kind == BRANCH_CALL || branch->kind == BRANCH_INDIRECT_CALL)
		cpu_push(op->cpu, KNOWN(op->next));
	return target;
}

static struct branch_entry entry_for(const struct instruction *branch, uint64_t target)
{
	struct perf_branch_entry typed = {branch->address, target,
					  .type = perf_branch_type(branch->kind) & 15U};
	struct branch_entry entry;
	memcpy(&entry, &typed, sizeof entry);
	return entry;
}

enum lookahead_result lookahead_step(struct lookahead *lookahead, struct cpu *cpu,
				     branch_vec *branches)
{
	unsigned char bytes[MAX_INSTRUCTION_SIZE];
	struct code code = {bytes, shadow_fetch(cpu->memory, cpu->ip, bytes, sizeof bytes),
			    cpu->ip};
	struct instruction instruction;
	if (!disasm_decode(lookahead->disasm, &code, cpu->ip, &instruction) ||
	    instruction.kind >= BRANCH_SYSCALL)
		return LOOKAHEAD_ENDS;

	struct operands op = operands_start(cpu, bytes, instruction.size);
	struct value taken = KNOWN(instruction.kind != BRANCH_NONE);
	if (instruction.kind == BRANCH_COND)
		taken = is_taken(&op);
	else if (instruction.kind == BRANCH_NONE && !integer_emulate(&op) && !vector_skip(&op))
		cpu_forget(cpu);

	struct value next = !taken.known ? UNKNOWN
			    : taken.bits ? take(&op, &instruction)
					 : KNOWN(op.next);
	if (!next.known)
		return LOOKAHEAD_UNSURE;
	if (taken.bits)
		vec_push(branches, entry_for(&instruction, next.bits));
	cpu->ip = next.bits;
	return LOOKAHEAD_SURE;
}

uint64_t lookahead_run(struct lookahead *lookahead, struct cpu *cpu, bool leaving, size_t depth,
		       branch_vec *branches, size_t *settled)
{
	enum lookahead_result result = LOOKAHEAD_SURE;
	lookahead->steps.count = 0;
	while (result == LOOKAHEAD_SURE && branches->count < depth &&
	       lookahead->steps.count < MAX_STEPS) {
		vec_push(&lookahead->steps, (struct emulated_step){cpu->ip, branches->count});
		result = lookahead_step(lookahead, cpu, branches);
	}
	/* If the very first instruction is unsure, another stop would show no more. */
	if (result != LOOKAHEAD_UNSURE || lookahead->steps.count == 1)
		return 0;
	const struct emulated_step *first = lookahead->steps.items + leaving;
	while (first->address != cpu->ip)
		first++;
	*settled = first->branches;
	return cpu->ip;
}

void lookahead_free(struct lookahead *lookahead)
{
	disasm_destroy(lookahead->disasm);
	shadow_free(&lookahead->memory);
	vec_free(&lookahead->steps);
}
