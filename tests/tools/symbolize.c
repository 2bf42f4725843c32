/*
 * Prints what hsdb knows of the addresses of an ELF file, for comparison with other tools.
 *
 * usage: symbolize pieces FILE     ADDRESS SIZE OWNER entry|part NAME, for each piece of code
 *        symbolize sites FILE      for each hex address on stdin: ADDRESS, then SYMBOL, then for
 *                                  each frame from the innermost NAME FILE LINE FIRST-LINE
 *        symbolize names FILE      the same, with names as they are displayed
 *        symbolize sources FILE [DIR...]   the source files that are kept for all its code
 *        symbolize time FILE       reads the lines of those addresses' functions, and prints counts
 *
 * Fields are separated by tabs. $SYMBOLIZE_DEBUG_DIR stands for --debug-dir.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "ingest/elf_file.h"
#include "ingest/lines.h"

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
	struct source_claims claims = {0};
	bool sources = strcmp(mode, "sources") == 0, timing = strcmp(mode, "time") == 0;
	session->reader = line_reader_open(session->binary);
	if (sources || strcmp(mode, "pieces") == 0)
		for_each_piece(session, sources ? read_piece : print_piece);
	else
		print_sites(session, mode);
	line_reader_close(session->reader, &arena, &claims, warnings);
	struct module module = {.functions = session->functions.items,
				.function_count = session->functions.count};
	if (sources || timing)
		sources_collect(search, session->binary, &claims, &arena, warnings, &module);
	for (size_t i = 0; i < module.source_count; i++)
		printf("%s\t%" PRIu32 "\n", module.sources[i].path, module.sources[i].line_count);
	size_t rows = 0;
	vec_for_each(function, &session->functions)
		rows += function->row_count;
	if (timing)
		printf("%zu functions, %zu rows\n", module.function_count, rows);
	vec_free(&claims.files);
	vec_free(&session->functions);
	map_free(&session->by_address);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: symbolize pieces|sites|names|sources|time FILE\n", stderr);
		return 2;
	}
	const char *debug_dir = getenv("SYMBOLIZE_DEBUG_DIR");
	struct binary_search search = {.debug_dirs = &debug_dir,
				       .debug_dir_count = debug_dir != NULL};
	struct source_search sources = {(const char *const *)argv + 3, (size_t)argc - 3, false};
	struct mapped_file file = {.kind = MAPPED_FILE, .path = argv[2], .name = argv[2]};
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(binary_finder_destroyp) struct binary_finder *finder = NULL;
	CLEANUP(binary_closep) struct binary *binary = NULL;
	CLEANUP(error_destroyp) struct error *error = binary_finder_create(&search, &finder);
	if (!error)
		error = binary_open(finder, &file, &warnings, &binary);
	if (error) {
		fprintf(stderr, "symbolize: %s\n", error->message);
		return 2;
	}
	run(&(struct session){.binary = binary}, argv[1], &sources, &warnings);
	vec_for_each(message, &warnings.messages)
		fprintf(stderr, "warning: %s\n", *message);
	return 0;
}
