/* The model of a build: the sampled functions of each module, with their code, sites and source. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/machine.h"

/* One frame of an inline stack. The innermost frame, with its callers, is a site. */
struct frame {
	const char *name; /* as chain ids have it: linkage name, less suffixes and Rust's hashes */
	const char *display; /* demangled, without parameters */
	const char *file;    /* the path of the file that `line` is in */
	uint32_t line;	     /* 0 only where the function has no line at all */
	/* Where the function's definition starts; 0 if that is not given, or not in `file`. */
	uint32_t first_line;
	const struct frame *caller; /* the frame that this one is inlined in, or NULL */
};

/* The site of the code from `offset` up to the next row. */
struct line_row {
	uint32_t offset;
	const struct frame *site; /* NULL where DWARF says nothing */
};

/* What a compiler's sample profile needs of a frame besides. NULL stands for zeros, outward too. */
struct frame_detail {
	const struct frame_detail *caller; /* of the frame's caller */
	uint32_t discriminator;
	uint32_t first_line : 31; /* where the frame has 0: the definition's, in whichever file */
	uint32_t lacks_line : 1;  /* DWARF has line 0, and the frame a line nearby */
};

/* The detail of the site of the code from `offset` up to the next such row. */
struct detail_row {
	uint32_t offset;
	const struct frame_detail *detail;
};

/*
 * A basic block, as far as the function's two parts show. It ends where the next one starts. The
 * target of an indirect jump may be inside one; the starts of a run's ranges tell those.
 */
struct code_block {
	uint32_t start, last;  /* offsets in the function of the first and the last instruction */
	uint32_t instructions; /* 0 if it could not be decoded */
	enum branch_kind kind; /* of the last instruction */
	uint64_t target;       /* the address of a direct jump's or call's target, else 0 */
	const char *callee;    /* the symbol that `target` is in, if that is another one; or NULL */
};

/* A symbol's code, or a piece of code without a symbol. `f.cold` is a function of its own here. */
struct function {
	const char *symbol;  /* as chain ids have it: suffix and all, less Rust's hashes; or NULL */
	const char *display; /* demangled, without parameters; NULL with `symbol` */
	uint64_t address;
	uint32_t size;
	bool is_plt;		   /* `symbol` is then "name@plt" */
	const unsigned char *code; /* `size` bytes; NULL if only names are known, as for JIT code */
	const struct code_block *blocks; /* in address order; they tile `code` */
	size_t block_count;
	const struct line_row *rows; /* in address order; none without DWARF */
	size_t row_count;

	/* For exports to compilers. Format 1 has none of these. */
	const struct detail_row *details; /* in address order; before the first, NULL holds */
	size_t detail_count;
	const char *full_symbol; /* as the symbol table has it; NULL if `symbol` is that */
	/* 0 for a global symbol; else its place, by address, among the local ones of its name. */
	uint32_t local_number;
};

/* A source file that is known to be the one compiled. */
struct source_file {
	const char *path;	     /* equal to the `file` of its frames */
	const uint32_t *line_hashes; /* source_line_hash() of line 1, 2, ... */
	uint32_t line_count;
	const char *text; /* less a byte order mark, terminated; NULL after --no-source */
	size_t text_size;
};

/* One build of an executable, a library, the kernel, or a process's JIT code. */
struct module {
	const char *name;     /* base name, as perf's "Shared Object" column has it */
	const char *path;     /* as recorded */
	const char *build_id; /* in hex, or "" */
	/*
	 * Equal for the same code with the same kind of debug information, wherever it was found.
	 */
	uint64_t key;
	enum isa isa;
	uint32_t decoder; /* the capstone that made the blocks, as 100 * major + minor */
	/* If so, its addresses are ELF addresses. If not, file offsets, and it has no functions. */
	bool resolved;
	const struct function *functions; /* those sampled, in address order; they do not overlap */
	size_t function_count;
	const struct source_file *sources; /* in strcmp() order of their paths */
	size_t source_count;
	bool has_all_sources; /* no file of own code that the build is known to use was left out */
};

/* By its name: a shared library, the kernel, the vdso or JIT code, and not a program. */
bool module_is_library(const struct module *module);

/* The first function that ends after `address`; `functions + function_count` if there is none. */
const struct function *module_function_from(const struct module *module, uint64_t address);

/* These return NULL where nothing is known. function_site_at() accepts a NULL function. */
const struct function *module_function_at(const struct module *module, uint64_t address);
const struct frame *function_site_at(const struct function *function, uint64_t address);
const struct frame_detail *function_detail_at(const struct function *function, uint64_t address);
const char *function_link_name(const struct function *function);
const struct source_file *module_source(const struct module *module, const char *path);

/* source_line_hash() of a line of one of its files, or 0 if that is not known. */
uint32_t module_line_hash(const struct module *module, const char *file, uint32_t line);

/* As module_function_at(), but it tries `guess` first, which is NULL or one of the module's. */
const struct function *module_function_near(const struct module *module,
					    const struct function *guess, uint64_t address);

/* The indices of the row and the block that hold `address`, or the count if there is none. */
size_t function_row_index(const struct function *function, uint64_t address);
size_t function_block_index(const struct function *function, uint64_t address);

/* The length of `symbol` less compiler suffixes: .cold, .part.N, .isra.N and the like. */
size_t symbol_stem_length(const char *symbol);

/*
 * A hash of one line that ignores white space. It is stored: never change it. A blank line has 0.
 */
uint32_t source_line_hash(const char *line, size_t length);

struct arena;

/* Fills in `*ret` from a file's contents. All is copied into `arena`, the text if `keep_text`. */
void source_file_init(struct arena *arena, const char *path, const char *text, size_t size,
		      bool keep_text, struct source_file *ret);
