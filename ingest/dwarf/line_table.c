/* Reads line tables of DWARF 2 to 5, in the 32-bit and the 64-bit format. */
#include "ingest/dwarf/line_table.h"

#include <dwarf.h>
#include <limits.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "ingest/elf/checksum.h"

struct header_reader {
	const struct code *sections;
	struct code supplement_strings;
	struct cursor cur;
	size_t offset_size;
};

struct field {
	uint64_t number;
	const char *text;
	const uint8_t *md5;
};

/* The string sections are known to end with a terminator. */
static const char *string_in(struct header_reader *reader, struct code section)
{
	uint64_t offset = cursor_number(&reader->cur, reader->offset_size);
	reader->cur.overrun |= offset >= section.size;
	return reader->cur.overrun ? NULL : (const char *)section.bytes + offset;
}

static struct field read_field(struct header_reader *reader, uint64_t form)
{
	struct cursor *cur = &reader->cur;
	switch (form) {
	case DW_FORM_string:
		return (struct field){.text = cursor_string(cur)};
	case DW_FORM_line_strp:
		return (struct field){.text = string_in(reader, reader->sections[DEBUG_LINE_STR])};
	case DW_FORM_strp:
		return (struct field){.text = string_in(reader, reader->sections[DEBUG_STR])};
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return (struct field){.text = string_in(reader, reader->supplement_strings)};
	case DW_FORM_udata:
		return (struct field){.number = cursor_varint(cur)};
	case DW_FORM_data1:
		return (struct field){.number = cursor_u8(cur)};
	case DW_FORM_data2:
		return (struct field){.number = cursor_u16(cur)};
	case DW_FORM_data4:
		return (struct field){.number = cursor_u32(cur)};
	case DW_FORM_data8:
		return (struct field){.number = cursor_u64(cur)};
	case DW_FORM_data16:
		return (struct field){.md5 = cursor_take(cur, 1, MD5_SIZE)};
	case DW_FORM_block:
		cursor_take(cur, cursor_varint(cur), 1);
		return (struct field){0};
	default:
		cur->overrun = true;
		return (struct field){0};
	}
}

static struct line_file read_described_entry(struct header_reader *reader, struct cursor format,
					     unsigned field_count)
{
	static const uint8_t no_md5[MD5_SIZE];
	struct line_file file = {0};
	for (unsigned i = 0; i < field_count; i++) {
		uint64_t content = cursor_varint(&format);
		struct field field = read_field(reader, cursor_varint(&format));
		if (content == DW_LNCT_path)
			file.name = field.text;
		else if (content == DW_LNCT_directory_index)
			file.directory = field.number;
		else if (content == DW_LNCT_MD5 && field.md5 &&
			 memcmp(field.md5, no_md5, MD5_SIZE) != 0)
			file.md5 = field.md5;
	}
	reader->cur.overrun |= !file.name;
	return file;
}

static void read_described_list(struct header_reader *reader, bool directories,
				struct line_table *table)
{
	unsigned field_count = cursor_u8(&reader->cur);
	struct cursor format = reader->cur;
	for (unsigned i = 0; i < 2 * field_count; i++)
		cursor_varint(&reader->cur);
	for (uint64_t left = cursor_varint(&reader->cur); left && !reader->cur.overrun; left--) {
		struct line_file file = read_described_entry(reader, format, field_count);
		if (directories)
			vec_push(&table->directories, file.name);
		else
			vec_push(&table->files, file);
	}
}

static bool read_plain_file(struct cursor *cur, struct line_table *table)
{
	const char *name = cursor_string(cur);
	if (!*name)
		return false;
	vec_push(&table->files, (struct line_file){.name = name, .directory = cursor_varint(cur)});
	cursor_varint(cur); /* its time */
	cursor_varint(cur); /* its size */
	return true;
}

/* Before DWARF 5, directory 0 and file 0 are not listed. */
static void read_plain_lists(struct cursor *cur, struct line_table *table)
{
	vec_push(&table->directories, table->compile_dir ? table->compile_dir : "");
	for (const char *name; *(name = cursor_string(cur));)
		vec_push(&table->directories, name);
	vec_extend_to(&table->files, 1);
	while (read_plain_file(cur, table))
		continue;
}

static struct cursor take_part(struct cursor *cur, uint64_t size)
{
	const void *bytes = cursor_take(cur, size, 1);
	return cursor_over(bytes, (size_t)size);
}

static bool read_header(struct header_reader reader, uint64_t offset, struct line_table *table)
{
	struct cursor all =
		cursor_over(reader.sections[DEBUG_LINE].bytes, reader.sections[DEBUG_LINE].size);
	cursor_take(&all, offset, 1);
	uint64_t length = cursor_u32(&all);
	reader.offset_size = length == UINT32_MAX ? 8 : 4;
	struct cursor unit = take_part(&all, length == UINT32_MAX ? cursor_u64(&all) : length);
	table->version = cursor_u16(&unit);
	if (table->version < 2 || table->version > 5)
		return false;
	cursor_take(&unit, table->version >= 5 ? 2 : 0, 1); /* sizes of addresses and selectors */
	reader.cur = take_part(&unit, cursor_number(&unit, reader.offset_size));

	struct cursor *cur = &reader.cur;
	struct line_program *program = &table->program;
	program->code = unit;
	program->instruction_size = cursor_u8(cur);
	cursor_take(cur, table->version >= 4 ? 2 : 1, 1); /* VLIW's slots; the default is_stmt */
	program->line_base = (int8_t)cursor_u8(cur);
	program->line_range = cursor_u8(cur);
	program->opcode_base = cursor_u8(cur);
	program->operand_counts = cursor_take(cur, (uint64_t)program->opcode_base - 1, 1);
	if (table->version >= 5) {
		read_described_list(&reader, true, table);
		read_described_list(&reader, false, table);
	} else {
		read_plain_lists(cur, table);
	}
	return !cur->overrun && program->line_range;
}

struct line_table *line_table_create(const struct dwarf_sections *sections,
				     struct code supplement_strings, uint64_t offset,
				     const char *compile_dir)
{
	struct line_table *table = xcalloc(1, sizeof *table);
	table->offset = offset;
	table->compile_dir = compile_dir;
	table->damaged =
		!read_header((struct header_reader){.sections = sections->data,
						    .supplement_strings = supplement_strings},
			     offset, table);
	return table;
}

void line_table_destroy(struct line_table *table)
{
	if (!table)
		return;
	vec_free(&table->directories);
	vec_free(&table->files);
	free(table);
}

bool line_table_defines_files(const struct line_table *table)
{
	return table->version < 5 && table->files.count == 1;
}

/* Addresses that are all wanted, or none. */
struct address_region {
	uint64_t start, size;
	bool is_wanted;
};

__attribute__((noinline)) static struct address_region region_from(const span_vec *wanted,
								   uint64_t start)
{
	const struct span *span = spans_find(wanted, start);
	return (struct address_region){
		start, (span ? span->end : spans_next_start(wanted, start)) - start, span != NULL};
}

struct machine {
	struct line_table *table;
	struct line_rows *rows;
	const struct binary *binary;
	const span_vec *wanted;
	struct address_region region; /* of the row that was asked about last */
	struct line_entry now;
	size_t first;	    /* the current sequence's first entry */
	bool disordered;    /* its addresses went back */
	bool defines_files; /* the header listed none, so nothing points to one yet */
};

/* Whether any of the code from `start` up to the present address may be wanted. */
static inline bool is_wanted(struct machine *machine, uint64_t start)
{
	struct address_region *region = &machine->region;
	if (start - region->start >= region->size)
		*region = region_from(machine->wanted, start);
	return region->is_wanted || machine->now.address - region->start > region->size;
}

/* Of the rows at one address only the last has any code. */
__attribute__((always_inline)) static inline void add_row(struct machine *machine)
{
	struct line_rows *rows = machine->rows;
	size_t count = rows->entries.count - machine->first;
	if (count) {
		uint64_t last = rows->entries.items[rows->entries.count - 1].address;
		bool is_needed = count == 1 || is_wanted(machine, last);
		rows->entries.count -= !is_needed | (last == machine->now.address);
		machine->disordered |= last > machine->now.address;
	}
	vec_push(&rows->entries, machine->now);
	machine->now.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
	struct line_rows *rows = machine->rows;
	add_row(machine);
	struct line_sequence sequence = {machine->first, rows->entries.count - machine->first};
	struct span span = {.start = rows->entries.items[sequence.first].address,
			    .end = machine->now.address,
			    .index = (uint32_t)rows->sequences.count};
	if (sequence.count > 1 && !machine->disordered &&
	    binary_is_live(machine->binary, span.start)) {
		vec_push(&rows->spans, span);
		vec_push(&rows->sequences, sequence);
		machine->first = rows->entries.count;
	}
	rows->entries.count = machine->first;
	machine->now = (struct line_entry){.file = 1, .line = 1};
	machine->disordered = false;
}

static void run_extended(struct machine *machine, struct cursor operation)
{
	uint8_t opcode = cursor_u8(&operation);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->now.address = cursor_number(&operation, MIN(operation.left, 8));
	else if (opcode == DW_LNE_set_discriminator)
		machine->now.discriminator = (uint32_t)cursor_varint(&operation);
	else if (opcode == DW_LNE_define_file && machine->defines_files)
		read_plain_file(&operation, machine->table);
}

static inline void run_standard(struct machine *machine, const struct line_program *program,
				uint8_t opcode, struct cursor *cur)
{
	struct line_entry *now = &machine->now;
	switch (opcode) {
	case 0:
		run_extended(machine, take_part(cur, cursor_varint(cur)));
		break;
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		now->address += cursor_varint(cur) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		now->line += (uint32_t)cursor_sleb128(cur);
		break;
	case DW_LNS_set_file:
		now->file = (uint32_t)cursor_varint(cur);
		break;
	case DW_LNS_const_add_pc:
		now->address +=
			(uint64_t)((UINT8_MAX - program->opcode_base) / program->line_range) *
			program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		now->address += cursor_u16(cur);
		break;
	default:
		for (unsigned i = program->operand_counts[opcode - 1]; i; i--)
			cursor_varint(cur);
	}
}

void line_table_decode(struct line_table *table, const struct binary *binary,
		       const span_vec *wanted, struct line_rows *ret)
{
	const struct line_program program = table->program;
	struct machine machine = {.table = table,
				  .rows = ret,
				  .binary = binary,
				  .wanted = wanted,
				  .now = {.file = 1, .line = 1},
				  .defines_files = line_table_defines_files(table)};
	struct {
		uint32_t address, line;
	} steps[UINT8_MAX + 1];
	for (int step = 0; step <= UINT8_MAX - program.opcode_base; step++) {
		steps[step].address =
			(uint32_t)(step / program.line_range * program.instruction_size);
		steps[step].line = (uint32_t)(program.line_base + step % program.line_range);
	}
	struct cursor cur = program.code;
	while (cur.left && !cur.overrun) {
		uint8_t opcode = cursor_u8(&cur);
		/* Over a third of gcc's opcodes, and not worth a jump through a table. */
		if (opcode == DW_LNS_set_column && opcode < program.opcode_base) {
			cursor_varint(&cur);
			continue;
		}
		if (opcode < program.opcode_base) {
			run_standard(&machine, &program, opcode, &cur);
			continue;
		}
		machine.now.address += steps[opcode - program.opcode_base].address;
		machine.now.line += steps[opcode - program.opcode_base].line;
		add_row(&machine);
	}
	spans_sort(&ret->spans);
	ret->damaged = cur.overrun;
}

void line_rows_free(struct line_rows *rows)
{
	vec_free(&rows->entries);
	vec_free(&rows->sequences);
	vec_free(&rows->spans);
}

/* Drops "." and doubled slashes. ".." stays, since what it means depends on symbolic links. */
static void add_components(struct buffer *path, const char *part)
{
	if (part[0] == '/') {
		path->size = 0;
		buffer_add_char(path, '/');
	}
	for (size_t length; *(part += strspn(part, "/")); part += length) {
		length = strcspn(part, "/");
		if (length == 1 && part[0] == '.')
			continue;
		if (path->size && path->data[path->size - 1] != '/')
			buffer_add_char(path, '/');
		buffer_add(path, part, length);
	}
}

struct line_file *line_table_file(struct line_table *table, uint64_t number, struct intern *paths)
{
	if (table->damaged || number >= table->files.count)
		return NULL;
	struct line_file *file = &table->files.items[number];
	if (file->path)
		return file;
	if (!file->name || file->directory >= table->directories.count)
		return NULL;
	CLEANUP(buffer_free) struct buffer path = {0};
	/* Directory 0 is the compiler's own, but some assemblers write "." for it. */
	const char *directory = table->directories.items[file->directory];
	if (table->compile_dir && strcmp(table->compile_dir, directory) != 0)
		add_components(&path, table->compile_dir);
	add_components(&path, directory);
	add_components(&path, file->name);
	if (!path.size || path.size > PATH_MAX)
		return NULL;
	file->path = intern_text(paths, buffer_text(&path));
	return file;
}

const struct line_entry *line_rows_entry_at(const struct line_rows *rows, const struct span *span,
					    uint64_t address)
{
	const struct line_sequence *sequence = &rows->sequences.items[span->index];
	const struct line_entry *first = &rows->entries.items[sequence->first];
	uint64_t after = address + 1;
	return first + lower_bound(first, sequence->count, sizeof *first, &after, compare_u64) - 1;
}
