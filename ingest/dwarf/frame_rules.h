/* Call frame information: where, at one instruction, the caller's registers are. libdw reads it. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/elf/debug_info.h"

/* By DWARF's numbers, the general registers of every instruction set, with room for the IP. */
enum { FRAME_REGISTERS = 33 };

struct frame_expression {
	const Dwarf_Op *operations;
	size_t count; /* 0 if the value is lost */
};

struct saved_register {
	uint32_t number;
	struct frame_expression where; /* an address, unless it ends in DW_OP_stack_value */
};

struct frame_rule {
	struct frame_expression frame_address; /* the CFA */
	/* Those that are no longer as in the caller, and a return address that is lost. */
	const struct saved_register *saved;
	uint32_t saved_count;
	uint32_t return_register;
	bool is_signal; /* it returns to an instruction that was interrupted */
	bool is_go;	/* Go keeps frame pointers, but its rules do not mention them */
};

/* Starts zeroed. Use it from one thread at a time. */
struct frame_rules {
	VEC(struct frame_tables *) tables;
	VEC(const struct frame_rule *) rules;
	struct map table_index, rule_index;
	struct arena arena;
};

/* From .eh_frame, or else .debug_frame; NULL if neither has it. It lives as long as `rules`. */
const struct frame_rule *frame_rules_find(struct frame_rules *rules, const struct binary *binary,
					  uint64_t address);
void frame_rules_free(struct frame_rules *rules);
