/* Turns symbols that overlap, share addresses or lack sizes into pieces that tile the code. */
#pragma once

#include "base/arena.h"
#include "ingest/elf/binary.h"
#include "ingest/elf/elf_file.h"

enum { GAP_LIMIT = 64 * 1024 };

struct extent {
	uint64_t start, end; /* `end` is not part of it */
};

typedef VEC(struct extent) extent_vec;

/* Among aliases, the lower wins. */
enum binding { BINDING_GLOBAL, BINDING_LOCAL, BINDING_WEAK };

struct raw_symbol {
	uint64_t address;
	const char *name; /* perhaps with "@VERSION"; it must outlive the table */
	uint32_t size;	  /* 0 if it is not known */
	uint32_t unit;	  /* of a local symbol: equal for those of one object file, and not 0 */
	enum binding binding;
	bool is_label; /* not known to start a function */
	bool is_ifunc, is_plt;
};

/* What is known of some code, in any order. Starts zeroed. */
struct symbol_facts {
	VEC(struct raw_symbol) symbols;
	extent_vec frames;	/* the functions that .eh_frame knows */
	extent_vec code;	/* to be covered in full; in address order, and disjoint */
	VEC(uint64_t) barriers; /* where symbols without a size and gaps must end */
};

void symbol_facts_free(struct symbol_facts *facts);

/* For kallsyms and JIT maps. */
enum { SYMBOL_LIST_LIMIT = 1 << 30 };

/* The error of having failed to read one, by errno. */
struct error *symbol_list_error(const char *path, const char *remedy);

/* Adds the code symbols of a table, which may be NULL. */
void symbol_facts_add_elf(struct symbol_facts *facts, const struct elf_file *file,
			  const struct elf_section *table);

/* Whether `left` is chosen over `right`, which has the same address. Chain ids rest on it. */
bool raw_symbol_precedes(const struct raw_symbol *left, const struct raw_symbol *right);

/* Starts zeroed. */
struct symbol_table {
	VEC(struct symbol) pieces; /* in address order */
	struct arena names;	   /* those that are not borrowed */
	/* The piece at the start of each part of 2^guide_shift bytes, then the last piece. */
	VEC(uint32_t) guide;
	unsigned guide_shift;
};

/* Without `facts->code`, only the symbols become pieces. It reorders `facts`. */
void symbol_table_build(struct symbol_table *table, struct symbol_facts *facts);
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_free(struct symbol_table *table);
