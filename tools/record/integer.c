/* Emulates the integer instructions that compilers emit, branches aside. */
#include "tools/record/integer.h"

#include "tools/record/alu.h"

/* In most pairs of opcodes, the even one works on bytes. */
static void size_by_opcode(struct operands *op)
{
	if (!(op->opcode & 1))
		op->size = 1;
}

static void read_sized_modrm(struct operands *op)
{
	size_by_opcode(op);
	operands_read_modrm(op);
}

static struct value sign_extended(struct value value, unsigned size)
{
	return (struct value){(uint64_t)to_signed(value.bits, size), value.known};
}

static void apply_to_rm(struct operands *op, enum alu_operation operation, struct value right)
{
	struct value result = alu_binary(op->cpu, operation, op->size, rm_get(op), right);
	if (operation != ALU_CMP)
		rm_set(op, result);
}

/* Opcodes 00 to 3d: eight operations in six forms. */
static bool arithmetic(struct operands *op)
{
	enum alu_operation operation = op->opcode >> 3;
	size_by_opcode(op);
	if (op->opcode & 4) {
		op->rm = CPU_RAX;
		apply_to_rm(op, operation, operands_immediate(op, op->size));
		return true;
	}
	operands_read_modrm(op);
	bool clears = operation == ALU_XOR || operation == ALU_SUB;
	if (clears && !op->in_memory && op->rm == op->reg)
		reg_set(op, KNOWN(0));
	struct value right = op->opcode & 2 ? rm_get(op) : reg_get(op);
	if (op->opcode & 2) {
		op->in_memory = false;
		op->rm = op->reg;
	}
	apply_to_rm(op, operation, right);
	return true;
}

static bool exchange(struct operands *op)
{
	struct value old = rm_get(op);
	rm_set(op, reg_get(op));
	reg_set(op, old);
	return true;
}

static bool shift(struct operands *op)
{
	read_sized_modrm(op);
	struct value count = op->opcode <= 0xc1	  ? operands_immediate(op, 1)
			     : op->opcode <= 0xd1 ? KNOWN(1)
						  : cpu_get(op->cpu, CPU_RCX, 1);
	rm_set(op, alu_shift(op->cpu, op->reg & 7, op->size, rm_get(op), count));
	return true;
}

static bool multiply(struct operands *op)
{
	operands_read_modrm(op);
	struct value factor = op->rest.left ? operands_immediate(op, op->size) : reg_get(op), high;
	reg_set(op, alu_multiply(op->cpu, true, op->size, rm_get(op), factor, &high));
	return true;
}

/* Opcodes f6 and f7. */
static bool unary(struct operands *op)
{
	enum { TEST, NOT = 2, NEG, MUL, IMUL, DIV, IDIV };
	read_sized_modrm(op);
	struct cpu *cpu = op->cpu;
	struct value value = rm_get(op), high;
	unsigned operation = op->reg & 7, size = op->size;
	if (operation == TEST) {
		alu_binary(cpu, ALU_AND, size, value, operands_immediate(op, size));
	} else if (operation == NOT) {
		rm_set(op, (struct value){~value.bits, value.known});
	} else if (operation == NEG) {
		rm_set(op, alu_binary(cpu, ALU_SUB, size, KNOWN(0), value));
	} else if (size == 1 || operation < MUL) {
		return false;
	} else if (operation >= DIV) {
		alu_divide(cpu, operation == IDIV, size, value);
	} else {
		struct value factor = cpu_get(cpu, CPU_RAX, size);
		cpu_set(cpu, CPU_RAX, size,
			alu_multiply(cpu, operation == IMUL, size, factor, value, &high));
		cpu_set(cpu, CPU_RDX, size, high);
	}
	return true;
}

static bool push(struct operands *op, struct value value)
{
	if (op->size == 2)
		return false;
	cpu_push(op->cpu, value);
	return true;
}

static bool pop(struct operands *op, unsigned number)
{
	cpu_set(op->cpu, number, 8, cpu_pop(op->cpu));
	return true;
}

/* Opcodes fe and ff. */
static bool step_or_push(struct operands *op)
{
	enum { INC, DEC, PUSH = 6 };
	read_sized_modrm(op);
	unsigned operation = op->reg & 7;
	if (operation > DEC)
		return operation == PUSH && push(op, rm_get_sized(op, 8));
	struct value carry = {op->cpu->flags, !(op->cpu->unknown_flags & CPU_CARRY)};
	apply_to_rm(op, operation == INC ? ALU_ADD : ALU_SUB, KNOWN(1));
	cpu_set_flags(op->cpu, CPU_CARRY, carry);
	return true;
}

static bool move(struct operands *op)
{
	struct cpu *cpu = op->cpu;
	switch (op->opcode) {
	case 0x63: /* movslq */
		operands_read_modrm(op);
		reg_set(op, sign_extended(rm_get_sized(op, 4), 4));
		return true;
	case 0x88 ... 0x89:
		read_sized_modrm(op);
		rm_set(op, reg_get(op));
		return true;
	case 0x8a ... 0x8b:
		read_sized_modrm(op);
		reg_set(op, rm_get(op));
		return true;
	case 0x8d: /* lea */
		operands_read_modrm(op);
		reg_set(op, op->offset);
		return true;
	case 0x98: /* cltq */
		cpu_set(cpu, CPU_RAX, op->size,
			sign_extended(cpu_get(cpu, CPU_RAX, op->size / 2), op->size / 2));
		return true;
	case 0x99: { /* cqto */
		struct value value = cpu_get(cpu, CPU_RAX, op->size);
		value.bits = value.bits & sign_bit(op->size) ? UINT64_MAX : 0;
		cpu_set(cpu, CPU_RDX, op->size, value);
		return true;
	}
	case 0xb0 ... 0xbf:
		op->size = op->opcode < 0xb8 ? 1 : op->size;
		operands_use_opcode_register(op);
		rm_set(op, operands_immediate(op, op->size));
		return true;
	case 0xc6 ... 0xc7:
		read_sized_modrm(op);
		if (op->reg & 7)
			return false;
		rm_set(op, operands_immediate(op, op->size));
		return true;
	default:
		return false;
	}
}

static bool one_byte_opcode(struct operands *op)
{
	switch (op->opcode) {
	case 0x00 ... 0x3d:
		return arithmetic(op);
	case 0x50 ... 0x57:
		operands_use_opcode_register(op);
		return push(op, rm_get_sized(op, 8));
	case 0x58 ... 0x5f:
		operands_use_opcode_register(op);
		return op->size != 2 && pop(op, op->rm);
	case 0x68:
	case 0x6a:
		return push(op, operands_immediate(op, 8));
	case 0x69:
	case 0x6b:
		return multiply(op);
	case 0x80 ... 0x83:
		read_sized_modrm(op);
		apply_to_rm(op, op->reg & 7, operands_immediate(op, op->size));
		return true;
	case 0x84 ... 0x85: /* test */
		read_sized_modrm(op);
		alu_binary(op->cpu, ALU_AND, op->size, rm_get(op), reg_get(op));
		return true;
	case 0x86 ... 0x87:
		read_sized_modrm(op);
		return exchange(op);
	case 0x90 ... 0x97: /* with rax itself, nop and pause */
		operands_use_opcode_register(op);
		return op->rm == CPU_RAX || exchange(op);
	case 0xa8 ... 0xa9: /* test */
		size_by_opcode(op);
		alu_binary(op->cpu, ALU_AND, op->size, cpu_get(op->cpu, CPU_RAX, op->size),
			   operands_immediate(op, op->size));
		return true;
	case 0xc0 ... 0xc1:
	case 0xd0 ... 0xd3:
		return shift(op);
	case 0xc9: /* leave */
		if (op->size == 2)
			return false;
		cpu_set(op->cpu, CPU_RSP, 8, cpu_get(op->cpu, CPU_RBP, 8));
		return pop(op, CPU_RBP);
	case 0xf6 ... 0xf7:
		return unary(op);
	case 0xfe ... 0xff:
		return step_or_push(op);
	default:
		return move(op);
	}
}

/* bt, bts, btr and btc. */
static bool test_bit(struct operands *op)
{
	enum { TEST, SET, RESET };
	operands_read_modrm(op);
	bool immediate = op->opcode == 0xba;
	if (op->in_memory && !immediate) /* the index may reach past the operand */
		return false;
	unsigned operation = (immediate ? op->reg : op->opcode >> 3) & 3;
	struct value value = rm_get(op),
		     index = immediate ? operands_immediate(op, 1) : reg_get(op);
	uint64_t bit = UINT64_C(1) << (index.bits & (8 * op->size - 1));
	value.known &= index.known;
	cpu_set_flags(op->cpu, CPU_FLAGS, UNKNOWN);
	cpu_set_flags(op->cpu, CPU_CARRY, (struct value){(value.bits & bit) != 0, value.known});
	value.bits = operation == SET	  ? value.bits | bit
		     : operation == RESET ? value.bits & ~bit
					  : value.bits ^ bit;
	if (operation != TEST)
		rm_set(op, value);
	return true;
}

/* popcnt, bsf and bsr. With f3 the last two are tzcnt and lzcnt, on processors that have those. */
static bool count_bits(struct operands *op)
{
	operands_read_modrm(op);
	struct value value = rm_get(op);
	bool counts = op->prefix == 0xf3;
	cpu_set_flags(op->cpu, CPU_FLAGS, UNKNOWN);
	if (!value.known || !value.bits || (counts && op->opcode == 0xbd)) {
		cpu_set(op->cpu, op->reg, 8, UNKNOWN);
		return true;
	}
	int result = op->opcode == 0xb8	  ? __builtin_popcountll(value.bits)
		     : op->opcode == 0xbc ? __builtin_ctzll(value.bits)
					  : 63 - __builtin_clzll(value.bits);
	reg_set(op, KNOWN((uint64_t)result));
	if (!counts)
		cpu_set_flags(op->cpu, CPU_ZERO, KNOWN(0));
	return true;
}

static bool compare_exchange(struct operands *op)
{
	read_sized_modrm(op);
	struct value expected = cpu_get(op->cpu, CPU_RAX, op->size), found = rm_get(op);
	if (!op->in_memory || !expected.known || !found.known)
		return false;
	alu_binary(op->cpu, ALU_CMP, op->size, expected, found);
	if (expected.bits == found.bits)
		rm_set(op, reg_get(op));
	else
		cpu_set(op->cpu, CPU_RAX, op->size, found);
	return true;
}

static bool two_byte_opcode(struct operands *op)
{
	switch (op->opcode) {
	case 0x0d: /* prefetches and nops */
	case 0x18 ... 0x19:
	case 0x1f:
		return true;
	case 0x1e: /* endbr64, but not rdssp */
		return cursor_u8(&op->rest) == 0xfa;
	case 0x40 ... 0x4f: { /* cmovcc */
		operands_read_modrm(op);
		struct value holds = cpu_condition(op->cpu, op->opcode);
		reg_set(op, !holds.known ? UNKNOWN : holds.bits ? rm_get(op) : reg_get(op));
		return true;
	}
	case 0x90 ... 0x9f: /* setcc */
		op->size = 1;
		operands_read_modrm(op);
		rm_set(op, cpu_condition(op->cpu, op->opcode));
		return true;
	case 0xa3:
	case 0xab:
	case 0xb3:
	case 0xba ... 0xbb:
		return test_bit(op);
	case 0xaf:
		return multiply(op);
	case 0xb0 ... 0xb1:
		return compare_exchange(op);
	case 0xb6 ... 0xb7: /* movzx */
	case 0xbe ... 0xbf: /* movsx */ {
		operands_read_modrm(op);
		unsigned size = op->opcode & 1 ? 2 : 1;
		struct value value = rm_get_sized(op, size);
		reg_set(op, op->opcode & 8 ? sign_extended(value, size) : value);
		return true;
	}
	case 0xb8:
	case 0xbc ... 0xbd:
		return count_bits(op);
	case 0xc0 ... 0xc1: { /* xadd */
		read_sized_modrm(op);
		struct value old = rm_get(op), addend = reg_get(op);
		reg_set(op, old);
		rm_set(op, alu_binary(op->cpu, ALU_ADD, op->size, old, addend));
		return true;
	}
	case 0xc8 ... 0xcf: { /* bswap */
		operands_use_opcode_register(op);
		struct value value = rm_get(op);
		rm_set(op, (struct value){__builtin_bswap64(value.bits) >> (64 - 8 * op->size),
					  value.known && op->size != 2});
		return true;
	}
	default:
		return false;
	}
}

bool integer_emulate(struct operands *operands)
{
	if (operands->encoding != ENCODING_LEGACY)
		return false;
	if (operands->map == OPCODES_PLAIN)
		return one_byte_opcode(operands);
	return operands->map == OPCODES_0F && two_byte_opcode(operands);
}
