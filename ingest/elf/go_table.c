/* The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's runtime package. */
#include "ingest/elf/go_table.h"

#include "base/cursor.h"
#include "base/text.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

/* The words of the header, after its first 8 bytes. */
enum {
	HEADER_FUNCTION_COUNT,
	HEADER_FILE_COUNT,
	HEADER_TEXT,
	HEADER_NAMES,
	HEADER_UNIT_FILES,
	HEADER_FILE_NAMES,
	HEADER_VALUES,
	HEADER_FUNCTIONS,
	HEADER_WORDS
};

/* The words of moduledata. Go 1.20 added two before the last. */
enum { MODULE_HEADER = 0, MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FUNCTION_DATA = 38 };

/* The 32-bit fields of a function. Before Go 1.20 there is no start line. */
enum {
	FUNCTION_NAME = 1,
	FUNCTION_FILES = 5,
	FUNCTION_LINES,
	FUNCTION_TABLE_COUNT,
	FUNCTION_UNIT,
	FUNCTION_START_LINE
};

/* Among the function's tables of values, and its data. */
enum { INLINE_INDEX_TABLE = 2, INLINE_TREE_DATA = 3 };

static struct code rest_of(struct code whole, uint64_t offset)
{
	return code_part(whole, offset, UINT64_MAX);
}

/* 0 past the end. */
static uint32_t field(struct code record, uint64_t index)
{
	return (uint32_t)code_number(record, index, sizeof(uint32_t));
}

/* NULL unless a text starts there. */
static const char *text_at(struct code texts, uint32_t offset)
{
	struct code rest = rest_of(texts, offset);
	struct cursor cur = cursor_over(rest.bytes, rest.size);
	const char *text = cursor_string(&cur);
	return *text && (!offset || !text[-1]) ? text : NULL;
}

/* moduledata has no section of its own. It starts with the addresses of the table and its names. */
static struct code find_module(const struct elf_file *file, uint64_t header, uint64_t names)
{
	size_t word = elf_file_word_size(file);
	vec_for_each(section, &file->sections) {
		struct code data =
			section->header.sh_flags & SHF_WRITE ? section->data : (struct code){0};
		for (size_t i = 0; i < data.size / word; i++)
			if (code_number(data, i + MODULE_HEADER, word) == header &&
			    code_number(data, i + MODULE_NAMES, word) == names)
				return rest_of(data, i * word);
	}
	return (struct code){0};
}

static struct go_table read_table(const struct elf_file *file, struct code all)
{
	size_t word = elf_file_word_size(file);
	struct cursor cur = cursor_over(all.bytes, all.size);
	uint32_t magic = cursor_u32(&cur), zero = cursor_u16(&cur);
	uint8_t instruction_size = cursor_u8(&cur);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || zero || cursor_u8(&cur) != word)
		return (struct go_table){0};
	uint64_t header[HEADER_WORDS];
	for (size_t i = 0; i < HEADER_WORDS; i++)
		header[i] = cursor_number(&cur, word);
	struct go_table table = {
		.has_start_lines = magic == MAGIC_1_20,
		.instruction_size = instruction_size,
		.names = rest_of(all, header[HEADER_NAMES]),
		.unit_files = rest_of(all, header[HEADER_UNIT_FILES]),
		.file_names = rest_of(all, header[HEADER_FILE_NAMES]),
		.values = rest_of(all, header[HEADER_VALUES]),
		.functions = rest_of(all, header[HEADER_FUNCTIONS]),
	};
	if (cur.overrun ||
	    header[HEADER_FUNCTION_COUNT] >= MIN(table.functions.size, UINT32_MAX) / 8)
		return (struct go_table){0};
	struct code module = find_module(file, all.address, table.names.address);
	table.text = module.size ? code_number(module, MODULE_TEXT, word) : header[HEADER_TEXT];
	table.function_data = elf_file_data_at(
		file,
		code_number(module, MODULE_FUNCTION_DATA + (table.has_start_lines ? 2 : 0), word));
	table.function_count = table.text ? (uint32_t)header[HEADER_FUNCTION_COUNT] : 0;
	return table;
}

struct go_table go_table_find(const struct elf_file *file)
{
	vec_for_each(section, &file->sections)
		if (text_ends_with(section->name, ".gopclntab"))
			return read_table(file, section->data);
	/* A C linker merges the table of a position-independent program into this section. */
	const struct elf_section *merged = elf_file_section(file, ".data.rel.ro");
	bool is_go = elf_file_section(file, ".go.buildinfo");
	struct go_table table = {0};
	for (size_t at = 0; merged && is_go && at < merged->data.size && !table.function_count;
	     at += 4)
		table = read_table(file, rest_of(merged->data, at));
	return table;
}

/* The list has each function's offset and where its record is, and then the end of the last. */
static uint64_t function_address(const struct go_table *table, uint64_t index)
{
	return table->text + field(table->functions, 2 * index);
}

static struct code function_record(const struct go_table *table, uint64_t index)
{
	return rest_of(table->functions, field(table->functions, 2 * index + 1));
}

void go_table_add_symbols(const struct go_table *table, struct symbol_facts *facts)
{
	for (uint32_t i = 0; i < table->function_count; i++) {
		uint64_t start = function_address(table, i), end = function_address(table, i + 1);
		const char *name =
			text_at(table->names, field(function_record(table, i), FUNCTION_NAME));
		if (name && start < end)
			vec_push(&facts->symbols,
				 (struct raw_symbol){.address = start,
						     .name = name,
						     .size = (uint32_t)(end - start)});
	}
}

/* What a table of values says of a function's code, up to the offset `end`. */
struct value_run {
	uint32_t end, value;
};

typedef VEC(struct value_run) value_runs;

static value_runs read_values(const struct go_table *table, uint32_t offset, uint32_t function_size)
{
	value_runs runs = {0};
	struct code bytes = offset ? rest_of(table->values, offset) : (struct code){0};
	struct cursor cur = cursor_over(bytes.bytes, bytes.size);
	for (struct value_run run = {0, NO_INDEX}; run.end < function_size;) {
		int64_t change = cursor_signed_varint(&cur);
		uint64_t length = (uint32_t)cursor_varint(&cur) * (uint64_t)table->instruction_size;
		if ((!change && runs.count) || cur.overrun)
			break;
		run = (struct value_run){(uint32_t)MIN(run.end + length, function_size),
					 run.value + (uint32_t)change};
		vec_push(&runs, run);
	}
	return runs;
}

/* Its value is NO_INDEX past the table's end. */
static struct value_run run_at(const value_runs *runs, uint32_t offset)
{
	uint32_t after = offset + 1;
	size_t index = after ? lower_bound(runs->items, runs->count, sizeof *runs->items, &after,
					   compare_u32)
			     : runs->count;
	return index < runs->count ? runs->items[index] : (struct value_run){UINT32_MAX, NO_INDEX};
}

struct go_function {
	const struct go_table *table;
	struct intern *texts;
	struct code record, inline_tree;
	value_runs files, lines, inlined_calls;
};

/* NULL if any of its frames is not known. */
static const struct frame *site_at(const struct go_function *function, uint32_t offset,
				   unsigned depth)
{
	const struct go_table *table = function->table;
	uint32_t file = run_at(&function->files, offset).value,
		 call = run_at(&function->inlined_calls, offset).value;
	uint32_t name = field(function->record, FUNCTION_NAME);
	struct frame frame = {.line = run_at(&function->lines, offset).value,
			      .first_line = table->has_start_lines
						    ? field(function->record, FUNCTION_START_LINE)
						    : 0};
	if (call != NO_INDEX) {
		/* A call gives its function's name, and next the offset of code on the line of the
		 * call. */
		uint64_t first =
			table->has_start_lines ? 4 * (uint64_t)call + 1 : 5 * (uint64_t)call + 3;
		name = field(function->inline_tree, first);
		frame.first_line =
			table->has_start_lines ? field(function->inline_tree, first + 2) : 0;
		if (first < function->inline_tree.size / 4 && depth < INLINE_LIMIT)
			frame.caller = site_at(function, field(function->inline_tree, first + 1),
					       depth + 1);
	}
	if (file == NO_INDEX || frame.line == NO_INDEX || (call != NO_INDEX && !frame.caller))
		return NULL;
	uint64_t unit = field(function->record, FUNCTION_UNIT);
	frame.name = frame.display = intern_text(function->texts, text_at(table->names, name));
	frame.file = intern_text(function->texts,
				 text_at(table->file_names, field(table->unit_files, unit + file)));
	if (!frame.name || !frame.file)
		return NULL;
	uint32_t index = intern_add(function->texts, &frame, sizeof frame);
	return (const void *)function->texts->entries.items[index].bytes;
}

static int compare_function_offset(const void *item, const void *offset)
{
	return COMPARE(field((struct code){.bytes = item, .size = 4}, 0),
		       *(const uint64_t *)offset);
}

void go_table_fill(const struct go_table *table, struct intern *texts, struct function *function)
{
	uint64_t offset = function->address - table->text;
	size_t index = lower_bound(table->functions.bytes, table->function_count, 8, &offset,
				   compare_function_offset);
	if (index == table->function_count || function_address(table, index) != function->address)
		return;
	struct code record = function_record(table, index);
	/* After the last field, whose top byte counts the data, come the tables and then the data.
	 */
	uint64_t last = FUNCTION_START_LINE + (table->has_start_lines ? 1 : 0),
		 tables = field(record, FUNCTION_TABLE_COUNT);
	struct go_function reader = {
		.table = table,
		.texts = texts,
		.record = record,
		.files = read_values(table, field(record, FUNCTION_FILES), function->size),
		.lines = read_values(table, field(record, FUNCTION_LINES), function->size),
	};
	if (tables > INLINE_INDEX_TABLE)
		reader.inlined_calls = read_values(
			table, field(record, last + 1 + INLINE_INDEX_TABLE), function->size);
	if (field(record, last) >> 24 > INLINE_TREE_DATA)
		reader.inline_tree = rest_of(table->function_data,
					     field(record, last + 1 + tables + INLINE_TREE_DATA));

	AUTO_FREE VEC(struct line_row) rows = {0};
	for (uint32_t at = 0; at < function->size;) {
		const struct frame *site = site_at(&reader, at, 1);
		if (!rows.count || rows.items[rows.count - 1].site != site)
			vec_push(&rows, (struct line_row){at, site});
		uint32_t end = MIN(run_at(&reader.files, at).end, run_at(&reader.lines, at).end);
		at = MIN(end, run_at(&reader.inlined_calls, at).end);
	}
	function->rows = ARENA_COPY_VEC(&texts->arena, &rows);
	function->row_count = rows.count;
	vec_free(&reader.files);
	vec_free(&reader.lines);
	vec_free(&reader.inlined_calls);
}
