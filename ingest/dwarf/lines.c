/*
 * For each function, every byte is marked with the innermost inlined call that holds it. The rows
 * are then cut wherever that mark or the line table changes.
 */
#include "ingest/dwarf/lines.h"

#include <dwarf.h>

#include "base/hash.h"
#include "base/text.h"
#include "ingest/dwarf/definitions.h"
#include "ingest/elf/go_table.h"

enum { ATTRIBUTE_DISCRIMINATOR = 0x2136 }; /* DW_AT_GNU_discriminator, which libdw does not name */

struct position {
	struct line_file *file; /* NULL if it is not known */
	uint32_t line, discriminator;
};

/* The function itself, or a call that was inlined in it. */
struct scope {
	Dwarf_Die die;
	uint32_t parent; /* NO_INDEX for the function */
	bool entered;	 /* the rest is set */
	struct definition definition;
	const struct frame *caller;
	const struct frame_detail *call_detail;
	struct position call, last; /* `last` is the latest real line in this scope */
	const struct frame *frame;  /* the one that was made last */
};

struct line_reader {
	const struct binary *binary;
	struct line_cache *cache;
	bool opened;
	struct error *failure;
	bool met_damage, met_missing_split, met_deep_inlining;
	struct units units;
	struct definitions definitions;
	struct intern texts;
	struct arena arena;
	/* Space for the function at hand. */
	VEC(struct scope) scopes;
	VEC(uint32_t) scope_by_byte;
	VEC(struct line_row) rows;
	VEC(const struct frame *) frames;
	struct map frame_by_hash;
	VEC(struct detail_row) detail_rows;
	VEC(const struct frame_detail *) details;
	struct map detail_by_hash;
};

/* Code of one function that lies in one unit, and in one range of a subprogram or in none. */
struct unit_piece {
	struct line_reader *reader;
	const struct function *function;
	struct unit *unit;
	uint64_t start, end;
	struct die_walk walk;
	bool too_deep;
};

struct line_reader *line_reader_open(const struct binary *binary, struct line_cache *cache)
{
	struct line_reader *reader = xcalloc(1, sizeof *reader);
	reader->binary = binary;
	reader->cache = cache;
	reader->definitions =
		(struct definitions){.units = &reader->units, .texts = &reader->texts};
	return reader;
}

static void add_row(const struct unit_piece *stretch, uint64_t address, const struct frame *site)
{
	struct line_reader *reader = stretch->reader;
	if (!reader->rows.count || reader->rows.items[reader->rows.count - 1].site != site)
		vec_push(&reader->rows,
			 (struct line_row){(uint32_t)(address - stretch->function->address), site});
}

/* Marks the bytes of an inlined call as the next scope's. */
static void mark_bytes(struct unit_piece *stretch, Dwarf_Die *die)
{
	struct line_reader *reader = stretch->reader;
	uint32_t scope = (uint32_t)reader->scopes.count, *marks = reader->scope_by_byte.items;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	while ((at = split_unit_ranges(stretch->unit->split, die, at, &base, &start, &end)) > 0) {
		start = MAX(start, stretch->start);
		end = MIN(end, stretch->end);
		for (uint64_t address = start; address < end; address++)
			marks[address - stretch->start] = scope;
	}
	stretch->walk.damaged |= at < 0;
}

static void find_inlined(struct unit_piece *stretch, Dwarf_Die *parent, uint32_t scope,
			 unsigned depth, unsigned inline_depth)
{
	struct line_reader *reader = stretch->reader;
	stretch->too_deep |= inline_depth >= INLINE_LIMIT;
	Dwarf_Die die;
	for (bool more = die_walk_first(&stretch->walk, parent, depth, &die); more;
	     more = die_walk_next(&stretch->walk, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine) {
			mark_bytes(stretch, &die);
			vec_push(&reader->scopes, (struct scope){.die = die, .parent = scope});
			find_inlined(stretch, &die, (uint32_t)reader->scopes.count - 1, depth + 1,
				     inline_depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			find_inlined(stretch, &die, scope, depth + 1, inline_depth);
		}
	}
}

/* Line 0 takes the last real line of its scope, and before the first, the definition's line. */
static struct position real_position(struct scope *scope, struct position position)
{
	if (position.file && position.line)
		scope->last = position;
	return scope->last.file ? scope->last : position;
}

/*
 * Frames are shared within a function only: few are equal beyond it, and the table stays in cache.
 */
static const struct frame *one_copy(struct line_reader *reader, const struct frame *frame)
{
	_Static_assert(sizeof *frame == 4 * sizeof(void *) + 2 * sizeof(uint32_t), "no padding");
	for (uint64_t key = hash_bytes(frame, sizeof *frame);; key++) {
		uint32_t index =
			map_get_or_put(&reader->frame_by_hash, key, (uint32_t)reader->frames.count);
		if (index == reader->frames.count)
			vec_push(&reader->frames,
				 arena_copy(&reader->arena, frame, 1, sizeof *frame));
		if (memcmp(reader->frames.items[index], frame, sizeof *frame) == 0)
			return reader->frames.items[index];
	}
}

static const struct frame *frame_at(struct line_reader *reader, struct scope *scope,
				    struct position position)
{
	const struct definition *definition = &scope->definition;
	if (!position.file || !definition->name || (scope->parent != NO_INDEX && !scope->caller))
		return NULL;
	if (scope->frame && scope->frame->line == position.line &&
	    scope->frame->file == position.file->path)
		return scope->frame;
	/*
	 * By base name, since with LTO each of the two units spells the directory in its own way.
	 */
	bool in_defining_file =
		definition->file && (definition->file->path == position.file->path ||
				     strcmp(path_base_name(definition->file->path),
					    path_base_name(position.file->path)) == 0);
	struct frame frame = {
		.name = definition->name,
		.display = definition->display,
		.file = position.file->path,
		.line = position.line,
		.first_line = in_defining_file ? definition->line : 0,
		.caller = scope->caller,
	};
	scope->frame = one_copy(reader, &frame);
	return scope->frame;
}

/* `position` is as DWARF has it, and `frame`, which may be NULL, was made from it. */
static const struct frame_detail *detail_at(struct line_reader *reader, const struct scope *scope,
					    struct position position, const struct frame *frame)
{
	uint32_t first_line = frame && !frame->first_line ? scope->definition.line : 0;
	if (!frame ||
	    (!scope->call_detail && !position.discriminator && position.line && !first_line))
		return NULL;
	struct frame_detail detail = {scope->call_detail, position.discriminator,
				      first_line & INT32_MAX, !position.line};
	uint32_t index = map_get_or_put(&reader->detail_by_hash, hash_bytes(&detail, sizeof detail),
					(uint32_t)reader->details.count);
	if (index == reader->details.count)
		vec_push(&reader->details, arena_copy(&reader->arena, &detail, 1, sizeof detail));
	return reader->details.items[index];
}

static void add_detail_row(struct line_reader *reader, uint64_t offset,
			   const struct frame_detail *detail)
{
	size_t count = reader->detail_rows.count;
	if (detail != (count ? reader->detail_rows.items[count - 1].detail : NULL))
		vec_push(&reader->detail_rows, (struct detail_row){(uint32_t)offset, detail});
}

static struct position call_position(const struct unit_piece *stretch, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0, discriminator = 0, file;
	dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line);
	dwarf_formudata(dwarf_attr(die, ATTRIBUTE_DISCRIMINATOR, &attribute), &discriminator);
	if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &file) != 0)
		return (struct position){0};
	return (struct position){
		line_table_file(stretch->unit->lines, file, &stretch->reader->texts),
		(uint32_t)line, (uint32_t)discriminator};
}

static void define(struct scope *scope, struct definition definition)
{
	scope->entered = true;
	scope->definition = definition;
	if (definition.line)
		scope->last = (struct position){definition.file, definition.line, 0};
}

/* Code of this scope comes next, which for each scope around it is code on the line of a call. */
static struct scope *enter(const struct unit_piece *stretch, uint32_t index)
{
	struct line_reader *reader = stretch->reader;
	struct scope *scope = &reader->scopes.items[index];
	if (scope->parent == NO_INDEX)
		return scope;
	struct scope *parent = enter(stretch, scope->parent);
	if (scope->entered) {
		real_position(parent, scope->call);
		return scope;
	}
	define(scope, definition_of_die(&reader->definitions, stretch->unit, &scope->die));
	scope->call = call_position(stretch, &scope->die);
	scope->caller = frame_at(reader, parent, real_position(parent, scope->call));
	scope->call_detail = detail_at(reader, parent, scope->call, scope->caller);
	return scope;
}

/* Where the linker folded equal functions into one, each can have left its lines there. */
static const struct span *choose_sequence(const struct unit_piece *stretch, uint64_t address)
{
	struct line_table *table = stretch->unit->lines;
	const struct definition *definition = &stretch->reader->scopes.items[0].definition;
	const struct span *best = spans_find(&table->rows->spans, address);
	uint64_t best_distance = UINT64_MAX;
	for (const struct span *span = best; span && definition->line;
	     span = spans_find_next(&table->rows->spans, span, address)) {
		const struct line_entry *first = line_rows_entry_at(table->rows, span, span->start);
		const struct line_file *file =
			line_table_file(table, first->file, &stretch->reader->texts);
		uint64_t distance = (uint32_t)(first->line - definition->line);
		if (!file || file->path != definition->file->path)
			distance += UINT32_MAX;
		if (distance < best_distance) {
			best = span;
			best_distance = distance;
		}
	}
	return best;
}

static void add_entry_rows(const struct unit_piece *stretch, const struct line_entry *entry,
			   uint64_t address, uint64_t end)
{
	struct line_reader *reader = stretch->reader;
	struct position position = {
		line_table_file(stretch->unit->lines, entry->file, &reader->texts), entry->line,
		entry->discriminator};
	const uint32_t *marks = reader->scope_by_byte.items;
	while (address < end) {
		uint32_t mark = marks[address - stretch->start];
		struct scope *scope = enter(stretch, mark);
		const struct frame *site =
			position.file ? frame_at(reader, scope, real_position(scope, position))
				      : NULL;
		reader->met_damage |= !position.file;
		add_row(stretch, address, site);
		add_detail_row(reader, address - stretch->function->address,
			       detail_at(reader, scope, position, site));
		while (address < end && marks[address - stretch->start] == mark)
			address++;
	}
}

/* Entries that start before `floor` are not about this code, though they run on over it. */
static void add_line_rows(const struct unit_piece *stretch, uint64_t floor)
{
	const struct line_rows *rows = stretch->unit->lines->rows;
	for (uint64_t address = stretch->start; address < stretch->end;) {
		const struct span *span = choose_sequence(stretch, address);
		if (!span) {
			add_row(stretch, address, NULL);
			address = spans_next_start(&rows->spans, address);
			continue;
		}
		const struct line_entry *entry = line_rows_entry_at(rows, span, address);
		for (uint64_t end = MIN(span->end, stretch->end); address < end; entry++) {
			uint64_t next = MIN(entry[1].address, end);
			if (entry->address >= floor)
				add_entry_rows(stretch, entry, address, next);
			else
				add_row(stretch, address, NULL);
			address = next;
		}
	}
}

static struct definition symbol_definition(const struct unit_piece *stretch)
{
	const struct symbol *symbol = binary_symbol_at(stretch->reader->binary, stretch->start);
	return definition_of_symbol(&stretch->reader->definitions, symbol ? symbol->name : NULL);
}

/* Of several subprograms at one address, the one that the symbol names, else the first. */
static const struct span *choose_function(const struct unit_piece *stretch, const span_vec *spans)
{
	const struct span *first = spans_find(spans, stretch->start);
	if (!first || !spans_find_next(spans, first, stretch->start))
		return first;
	const char *name = symbol_definition(stretch).name;
	for (const struct span *span = first; span;
	     span = spans_find_next(spans, span, stretch->start)) {
		Dwarf_Die *die = &stretch->unit->functions.items[span->index];
		if (definition_of_die(&stretch->reader->definitions, stretch->unit, die).name ==
		    name)
			return span;
	}
	return first;
}

/* Adds the rows of as much of the stretch as belongs together, and moves its end there. */
static void fill_from_unit(struct unit_piece *stretch)
{
	struct line_reader *reader = stretch->reader;
	struct unit *unit = stretch->unit;
	enum unit_state state = unit_prepare(&reader->units, unit);
	const span_vec *functions =
		state == UNIT_READY ? unit_functions_at(&reader->units, unit, stretch->start)
				    : NULL;
	reader->met_missing_split |= unit->lacks_split;
	if (!functions) {
		reader->met_damage = true;
		add_row(stretch, stretch->start, NULL);
		return;
	}
	const struct span *span = choose_function(stretch, functions);
	uint64_t end = span ? span->end
			    : MIN(spans_next_start(&unit->outer, stretch->start),
				  spans_next_start(&unit->inner, stretch->start));
	stretch->end = MIN(stretch->end, end);
	reader->scopes.count = reader->scope_by_byte.count = 0;
	vec_extend_to(&reader->scope_by_byte, stretch->end - stretch->start);
	vec_push(&reader->scopes, (struct scope){.parent = NO_INDEX});

	/* Only some assemblers write subprograms, and then one for each alias. */
	struct definition definition = {0};
	if (unit->is_assembly)
		definition = symbol_definition(stretch);
	if (span && !definition.name) {
		Dwarf_Die die = unit->functions.items[span->index];
		definition = definition_of_die(&reader->definitions, unit, &die);
		find_inlined(stretch, &die, 0, 0, 0);
	}
	if (!definition.name)
		definition = symbol_definition(stretch);
	define(&reader->scopes.items[0], definition);
	reader->met_damage |= stretch->walk.damaged && !stretch->too_deep;
	reader->met_deep_inlining |= stretch->too_deep;
	if (stretch->walk.damaged || stretch->too_deep)
		add_row(stretch, stretch->start, NULL);
	else
		add_line_rows(stretch, span ? 0 : stretch->function->address);
}

static bool is_usable(struct line_reader *reader)
{
	if (!binary_debug_info(reader->binary))
		return false;
	if (!reader->opened)
		reader->failure = units_open(&reader->units, reader->binary, reader->cache);
	reader->opened = true;
	return !reader->failure;
}

uint32_t line_reader_unit(struct line_reader *reader, uint64_t address)
{
	const struct span *span =
		is_usable(reader) ? spans_find(&reader->units.spans, address) : NULL;
	return span ? span->index : NO_INDEX;
}

void line_reader_fill(struct line_reader *reader, struct function *function)
{
	function->rows = NULL;
	function->row_count = 0;
	if (!is_usable(reader)) {
		go_table_fill(binary_go_table(reader->binary), &reader->texts, function);
		return;
	}
	reader->rows.count = reader->frames.count = 0;
	reader->detail_rows.count = reader->details.count = 0;
	map_clear(&reader->frame_by_hash);
	map_clear(&reader->detail_by_hash);
	uint64_t end = function->address + function->size;
	for (uint64_t address = function->address; address < end;) {
		const struct span *span = spans_find(&reader->units.spans, address);
		uint64_t next = span ? span->end : spans_next_start(&reader->units.spans, address);
		struct unit_piece stretch = {
			.reader = reader,
			.function = function,
			.unit = span ? &reader->units.all.items[span->index] : NULL,
			.start = address,
			.end = MIN(next, end),
		};
		if (span)
			fill_from_unit(&stretch);
		else
			add_row(&stretch, address, NULL);
		address = stretch.end;
	}
	if (reader->rows.count > 1 || (reader->rows.count && reader->rows.items[0].site)) {
		function->rows = ARENA_COPY_VEC(&reader->arena, &reader->rows);
		function->row_count = reader->rows.count;
		function->details = ARENA_COPY_VEC(&reader->arena, &reader->detail_rows);
		function->detail_count = reader->detail_rows.count;
	}
}

static void add_warnings(const struct line_reader *reader, struct warnings *warnings)
{
	if (!reader->opened)
		return;
	const char *path = reader->units.view.files->main->path;
	if (reader->failure)
		warnings_add(warnings,
			     "%s: its DWARF cannot be read (%s), so it has symbols but no lines; "
			     "pass a sound copy with --binary or --debug-dir",
			     path, reader->failure->message);
	if (reader->met_damage || reader->units.damaged)
		warnings_add(
			warnings,
			"%s: some of its DWARF is damaged or of an unknown kind, and that code "
			"has symbols but no lines; pass a sound copy with --binary or --debug-dir",
			path);
	if (reader->met_missing_split)
		warnings_add(warnings,
			     "%s: some of its .dwo files are missing, stale or unreadable, so "
			     "inlined code "
			     "there counts as its caller's; put them or the .dwp file beside it, "
			     "or pass "
			     "their folder with --debug-dir",
			     path);
	if (reader->met_deep_inlining)
		warnings_add(warnings,
			     "%s: functions with more than %d inline frames have symbols but no "
			     "lines; build with less inlining",
			     path, INLINE_LIMIT);
}

void line_reader_close(struct line_reader *reader, struct arena *arena, struct warnings *warnings)
{
	if (!reader)
		return;
	add_warnings(reader, warnings);
	arena_adopt(arena, &reader->arena);
	arena_adopt(arena, &reader->texts.arena);
	intern_free(&reader->texts);
	vec_free(&reader->frames);
	map_free(&reader->frame_by_hash);
	vec_free(&reader->detail_rows);
	vec_free(&reader->details);
	map_free(&reader->detail_by_hash);
	definitions_free(&reader->definitions);
	units_free(&reader->units);
	error_destroy(reader->failure);
	vec_free(&reader->scopes);
	vec_free(&reader->scope_by_byte);
	vec_free(&reader->rows);
	free(reader);
}
