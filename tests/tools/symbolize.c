/*
 * Prints what hsdb knows of the addresses of an ELF file, for comparison with other tools.
 *
 * usage: symbolize pieces FILE     ADDRESS SIZE OWNER entry|part NAME, for each piece of code
 *        symbolize sites FILE      for each hex address on stdin: ADDRESS, then SYMBOL, then for
 *                                  each frame from the innermost NAME FILE LINE FIRST-LINE
 *        symbolize names FILE      the same, with names as they are displayed
 *        symbolize sources FILE [DIR...]   the source files that are kept for all its code
 *        symbolize time FILE       reads the lines of those addresses' functions, and prints counts
 *        symbolize damage FILE ROUNDS      reads all the code of copies with seeded damage
 *
 * Fields are separated by tabs. $SYMBOLIZE_DEBUG_DIR stands for --debug-dir. With
 * $SYMBOLIZE_ONLY, `sources` takes only the function at that hex address for sampled.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "ingest/dwarf/lines.h"
#include "ingest/dwarf/sources.h"
#include "ingest/elf/elf_file.h"

struct session {
	struct binary *binary;
	struct line_reader *reader;
	VEC(struct function) functions;
	struct map by_address;
};

static const struct function *function_of(struct session *session, const struct symbol *symbol)
{
	uint32_t index = map_get_or_put(&session->by_address, symbol->address,
					(uint32_t)session->functions.count);
	if (index == session->functions.count) {
		struct function function = {.address = symbol->address, .size = symbol->size};
		line_reader_fill(session->reader, &function);
		vec_push(&session->functions, function);
	}
	return &session->functions.items[index];
}

static void print_piece(struct session *session, const struct symbol *symbol)
{
	(void)session;
	printf("%" PRIx64 "\t%" PRIu32 "\t%" PRIx64 "\t%s\t%s\n", symbol->address, symbol->size,
	       symbol->owner, symbol->is_entry ? "entry" : "part",
	       symbol->name ? symbol->name : "-");
}

static void read_piece(struct session *session, const struct symbol *symbol)
{
	const char *only = getenv("SYMBOLIZE_ONLY");
	if (!only || strtoull(only, NULL, 16) == symbol->address)
		function_of(session, symbol);
}

static void for_each_piece(struct session *session,
			   void (*visit)(struct session *, const struct symbol *))
{
	CLEANUP(elf_file_closep) struct elf_file *file = NULL;
	error_destroy(elf_file_open(binary_info(session->binary)->path, &file));
	GElf_Phdr header;
	for (int i = 0; file && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		const struct symbol *symbol;
		for (uint64_t address = header.p_vaddr;
		     address - header.p_vaddr < header.p_filesz &&
		     (symbol = binary_symbol_at(session->binary, address));
		     address += symbol->size)
			visit(session, symbol);
	}
}

static void print_sites(struct session *session, const char *mode)
{
	for (char line[64]; fgets(line, sizeof line, stdin);) {
		uint64_t address = strtoull(line, NULL, 16);
		const struct symbol *symbol = binary_symbol_at(session->binary, address);
		const struct function *function = symbol ? function_of(session, symbol) : NULL;
		if (strcmp(mode, "time") == 0)
			continue;
		printf("%" PRIx64 "\t%s", address, symbol && symbol->name ? symbol->name : "-");
		for (const struct frame *frame = function_site_at(function, address); frame;
		     frame = frame->caller)
			printf("\t%s\t%s\t%" PRIu32 "\t%" PRIu32,
			       strcmp(mode, "names") == 0 ? frame->display : frame->name,
			       frame->file, frame->line, frame->first_line);
		putchar('\n');
	}
}

static void run(struct session *session, const char *mode, const struct source_search *search,
		struct warnings *warnings)
{
	CLEANUP(arena_free) struct arena arena = {0};
	bool quiet = strcmp(mode, "damage") == 0;
	bool sources = quiet || strcmp(mode, "sources") == 0, timing = strcmp(mode, "time") == 0;
	span_vec everything = {0};
	vec_push(&everything, (struct span){.end = UINT64_MAX});
	struct line_cache *cache = line_cache_create(session->binary, everything);
	session->reader = line_reader_open(session->binary, cache);
	if (sources || strcmp(mode, "pieces") == 0)
		for_each_piece(session, sources ? read_piece : print_piece);
	else
		print_sites(session, mode);
	line_reader_close(session->reader, &arena, warnings);
	line_cache_destroy(cache);
	struct module module = {.functions = session->functions.items,
				.function_count = session->functions.count};
	if (sources || timing)
		sources_collect(search, session->binary, &arena, warnings, &module);
	for (size_t i = 0; !quiet && i < module.source_count; i++)
		printf("%s\t%" PRIu32 "\n", module.sources[i].path, module.sources[i].line_count);
	size_t rows = 0;
	vec_for_each(function, &session->functions)
		rows += function->row_count;
	if (timing)
		printf("%zu functions, %zu rows\n", module.function_count, rows);
	vec_free(&session->functions);
	map_free(&session->by_address);
}

static struct error *examine(const char *path, const char *mode,
			     const struct source_search *sources, struct warnings *warnings)
{
	const char *debug_dir = getenv("SYMBOLIZE_DEBUG_DIR");
	struct binary_search search = {.debug_dirs = &debug_dir,
				       .debug_dir_count = debug_dir != NULL};
	struct mapped_file file = {.kind = MAPPED_FILE, .path = path, .name = path};
	CLEANUP(binary_finder_destroyp) struct binary_finder *finder = NULL;
	CLEANUP(binary_closep) struct binary *binary = NULL;
	TRY(binary_finder_create(&search, &finder));
	TRY(binary_open(finder, &file, warnings, &binary));
	run(&(struct session){.binary = binary}, mode, sources, warnings);
	return NULL;
}

/* Changes a few bytes of one section, or of the tables that describe the sections and segments. */
static void damage(const struct elf_file *file, uint64_t seed, char *bytes)
{
	size_t pick = hash_mix(seed, 0) % (file->sections.count + 1);
	size_t start = 0, size = MIN(file->size, 1024);
	if (pick == file->sections.count) {
		start = file->header.e_shoff;
		size = file->size - start;
	} else if (file->sections.items[pick].data.size) {
		start = file->sections.items[pick].header.sh_offset;
		size = file->sections.items[pick].data.size;
	}
	for (uint64_t i = 1; i <= 1 + seed % 8; i++) {
		uint64_t random = hash_mix(hash_mix(seed, 1), i);
		bytes[start + (random >> 16) % size] =
			(char)(random & 0x100 ? random : 0 - (random & 1));
	}
}

static struct error *examine_damaged(const char *path, uint64_t rounds)
{
	CLEANUP(elf_file_closep) struct elf_file *file = NULL;
	TRY(elf_file_open(path, &file));
	if (!file)
		return error_new("%s: no such file", path);
	AUTO_FREE char *copy = xasprintf("%s.damaged", path);
	AUTO_FREE char *bytes = xmalloc(file->size);
	for (uint64_t round = 0; round < rounds; round++) {
		damage(file, round, memcpy(bytes, file->bytes, file->size));
		CLEANUP(close_fd) int fd = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
		if (fd < 0 || !write_fully(fd, bytes, file->size))
			return error_new("%s: cannot write it", copy);
		CLEANUP(warnings_free) struct warnings warnings = {0};
		error_destroy(examine(copy, "damage", &(struct source_search){0}, &warnings));
	}
	printf("%" PRIu64 " rounds\n", rounds);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: symbolize pieces|sites|names|sources|time|damage FILE\n", stderr);
		return 2;
	}
	struct source_search sources = {(const char *const *)argv + 3, (size_t)argc - 3, false};
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(error_destroyp)
	struct error *error = strcmp(argv[1], "damage") == 0 && argc == 4
				      ? examine_damaged(argv[2], strtoull(argv[3], NULL, 10))
				      : examine(argv[2], argv[1], &sources, &warnings);
	vec_for_each(message, &warnings.messages)
		fprintf(stderr, "warning: %s\n", *message);
	if (error)
		fprintf(stderr, "symbolize: %s\n", error->message);
	return error ? 2 : 0;
}
