/* libdw runs a function's whole program of rules for each address, so its answers are kept. */
#include "ingest/dwarf/frame_rules.h"

#include "base/hash.h"

/* One binary's tables. Each may be NULL. */
struct frame_tables {
	Elf *elf;
	Dwarf_CFI *eh_frame, *debug_frame;
	struct dwarf_view debug;
	bool debug_tried;
};

static struct frame_tables *tables_of(struct frame_rules *rules, const struct binary *binary)
{
	uint32_t index = map_get_or_put(&rules->table_index, (uintptr_t)binary,
					(uint32_t)rules->tables.count);
	if (index == rules->tables.count) {
		const struct elf_file *file = binary_elf_file(binary);
		struct frame_tables *tables = ARENA_NEW(&rules->arena, struct frame_tables, 1);
		tables->elf = file ? elf_memory((char *)file->bytes, file->size) : NULL;
		tables->eh_frame = tables->elf ? dwarf_getcfi_elf(tables->elf) : NULL;
		vec_push(&rules->tables, tables);
	}
	return rules->tables.items[index];
}

/* DWARF that cannot be opened is reported when lines are read. */
static Dwarf_CFI *debug_frame_of(struct frame_tables *tables, const struct binary *binary)
{
	if (!tables->debug_tried && binary_debug_info(binary)) {
		CLEANUP(error_destroyp)
		struct error *error = dwarf_view_open(binary_debug_info(binary), &tables->debug);
		tables->debug_frame = error ? NULL : dwarf_getcfi(tables->debug.main.dwarf);
	}
	tables->debug_tried = true;
	return tables->debug_frame;
}

static struct frame_expression keep_expression(struct arena *arena, const Dwarf_Op *operations,
					       size_t count)
{
	return (struct frame_expression){arena_copy(arena, operations, count, sizeof *operations),
					 count};
}

/* A register without a rule is taken to be unchanged, whatever libdw's default for it is. */
static struct frame_rule *keep_rule(struct arena *arena, Dwarf_Frame *frame, enum isa isa)
{
	struct frame_rule rule = {0};
	Dwarf_Op *operations, room[3];
	size_t count;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
	if (return_register < 0 || return_register >= FRAME_REGISTERS ||
	    dwarf_frame_cfa(frame, &operations, &count) != 0)
		return NULL;
	rule.return_register = (uint32_t)return_register;
	rule.frame_address = keep_expression(arena, operations, count);

	struct saved_register saved[FRAME_REGISTERS];
	for (int number = 0; number <= return_register; number++) {
		if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
			return NULL;
		/* An arm64 leaf has its return address in a register. */
		if (count || (number == return_register && isa != ISA_ARM64))
			saved[rule.saved_count++] = (struct saved_register){
				(uint32_t)number, keep_expression(arena, operations, count)};
	}
	rule.saved = arena_copy(arena, saved, rule.saved_count, sizeof *saved);
	return arena_copy(arena, &rule, 1, sizeof rule);
}

static const struct frame_rule *read_rule(struct frame_rules *rules, const struct binary *binary,
					  uint64_t address)
{
	struct frame_tables *tables = tables_of(rules, binary);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	bool in_eh_frame = dwarf_cfi_addrframe(tables->eh_frame, address, &frame) == 0;
	if (!in_eh_frame && dwarf_cfi_addrframe(debug_frame_of(tables, binary), address, &frame))
		return NULL;
	struct frame_rule *rule = keep_rule(&rules->arena, frame, binary_info(binary)->isa);
	if (rule)
		rule->is_go = !in_eh_frame &&
			      elf_file_section(binary_elf_file(binary), ".note.go.buildid");
	return rule;
}

const struct frame_rule *frame_rules_find(struct frame_rules *rules, const struct binary *binary,
					  uint64_t address)
{
	uint32_t index = map_get_or_put(&rules->rule_index,
					hash_mix(hash_mix(0, (uintptr_t)binary), address),
					(uint32_t)rules->rules.count);
	if (index == rules->rules.count)
		vec_push(&rules->rules, read_rule(rules, binary, address));
	return rules->rules.items[index];
}

void frame_rules_free(struct frame_rules *rules)
{
	vec_for_each(tables, &rules->tables) {
		dwarf_cfi_end((*tables)->eh_frame);
		elf_end((*tables)->elf);
		dwarf_view_close(&(*tables)->debug);
	}
	vec_free(&rules->tables);
	vec_free(&rules->rules);
	map_free(&rules->table_index);
	map_free(&rules->rule_index);
	arena_free(&rules->arena);
}
