/* Go's own table of functions, lines and inlined calls, which -ldflags='-s -w' leaves in place. */
#pragma once

#include "base/intern.h"
#include "ingest/elf/symbol_table.h"
#include "model/code.h"

/* It borrows from its file, and never changes. */
struct go_table {
	uint32_t function_count; /* 0 if there is no table */
	bool has_start_lines;	 /* since Go 1.20 */
	uint8_t instruction_size;
	uint64_t text; /* the address that functions' offsets count from */
	/* Each runs to the end of its section. The last is empty if it was not found. */
	struct code names, unit_files, file_names, values, functions, function_data;
};

/* For Go 1.18 and later. */
struct go_table go_table_find(const struct elf_file *file);

void go_table_add_symbols(const struct go_table *table, struct symbol_facts *facts);

/* Sets the rows of `function`, if the table has it whole. They live in `texts` and its arena. */
void go_table_fill(const struct go_table *table, struct intern *texts, struct function *function);
