/* Reads lines and inline stacks from DWARF, and collects the source files that they name. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/elf/binary.h"
#include "model/code.h"

/* One libdw handle on a binary. Use it from one thread at a time; a binary may have several. */
struct line_reader;

/* Never fails: what cannot be read gives no rows, and a warning from line_reader_close(). */
struct line_reader *line_reader_open(const struct binary *binary);

/*
 * Sets the rows of `function`, whose address and size are set. They depend on nothing but the
 * binary and those two. It is fastest to go through the functions in address order.
 */
void line_reader_fill(struct line_reader *reader, struct function *function);

/*
 * The number of the compilation unit that holds `address`, the same in every reader of the binary;
 * or NO_INDEX. A reader pays for each unit that it uses, so threads do best to take whole units.
 */
uint32_t line_reader_unit(struct line_reader *reader, uint64_t address);

/* What DWARF says of the files that frames name. Starts zeroed. */
struct source_claims {
	VEC(struct source_claim) files;
};

struct source_claim {
	const char *path; /* equal to the `file` of its frames */
	bool has_md5;
	uint8_t md5[16];
};

/* Frees the reader. `arena` becomes the owner of all rows and frames; `claims` is added to. */
void line_reader_close(struct line_reader *reader, struct arena *arena,
		       struct source_claims *claims, struct warnings *warnings);

struct source_search {
	const char *const *dirs; /* --source */
	size_t dir_count;
	bool hashes_only; /* --no-source */
};

/*
 * Sets the sources of `module`, whose functions are complete, to the files that can be read and
 * are the ones compiled. They live in `arena`. Files found to be other versions get one warning.
 */
void sources_collect(const struct source_search *search, const struct binary *binary,
		     const struct source_claims *claims, struct arena *arena,
		     struct warnings *warnings, struct module *module);
