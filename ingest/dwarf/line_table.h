/*
 * One unit's table in .debug_line. libdw's reader is of no use here: it hides the MD5s, and it
 * mixes the lines of functions that the linker removed into those of the live ones.
 */
#pragma once

#include "base/cursor.h"
#include "base/intern.h"
#include "base/spans.h"
#include "ingest/elf/debug_info.h"

struct line_file {
	const char *name;
	uint64_t directory;
	const uint8_t *md5; /* or NULL */
	const char *path;   /* set by line_table_file() */
};

/* The position of the code from `address` up to the next entry. */
struct line_entry {
	uint64_t address;
	uint32_t file, line, discriminator;
};

/* Entries in address order. The last one only says where the code ends. */
struct line_sequence {
	size_t first, count;
};

/* What a table's program says of the code that is live. */
struct line_rows {
	VEC(struct line_entry) entries;
	VEC(struct line_sequence) sequences;
	span_vec spans; /* of the sequences */
	bool damaged;
};

struct line_table {
	uint64_t offset; /* in .debug_line */
	bool damaged;
	uint16_t version;
	const char *compile_dir; /* or NULL */
	VEC(const char *) directories;
	VEC(struct line_file) files;
	struct line_program {
		struct cursor code;
		uint8_t instruction_size, line_range, opcode_base;
		int8_t line_base;
		const uint8_t *operand_counts;
	} program;
	const struct line_rows *rows; /* set by line_cache_fill() */
};

/* Reads only the header. The table borrows the sections' bytes and `compile_dir`. */
struct line_table *line_table_create(const struct dwarf_sections *sections,
				     struct code supplement_strings, uint64_t offset,
				     const char *compile_dir);
void line_table_destroy(struct line_table *table);

/* Whether its header lists no files, and its program adds them, as perf inject --jit writes it. */
bool line_table_defines_files(const struct line_table *table);

/*
 * Runs the program of a table that is not damaged. `*ret` starts zeroed. Its entries are right for
 * the start of each sequence, and for the addresses in `wanted`, which is sorted.
 */
void line_table_decode(struct line_table *table, const struct binary *binary,
		       const span_vec *wanted, struct line_rows *ret);
void line_rows_free(struct line_rows *rows);

/* The file with this number, whose path is then in `paths`; or NULL. */
struct line_file *line_table_file(struct line_table *table, uint64_t number, struct intern *paths);

/* The entry that holds `address`, which is in the sequence of `span`. */
const struct line_entry *line_rows_entry_at(const struct line_rows *rows, const struct span *span,
					    uint64_t address);
