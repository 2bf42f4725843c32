/* Only the units' own DIEs are read at first. All else waits for an address that needs it. */
#include "ingest/dwarf/units.h"

#include <dwarf.h>
#include <string.h>

static bool step(struct die_walk *walk, int status, const Dwarf_Die *die)
{
	walk->damaged |=
		status < 0 || (status == 0 && (uintptr_t)die->addr <= (uintptr_t)walk->last);
	if (status != 0 || walk->damaged)
		return false;
	walk->last = die->addr;
	return true;
}

bool die_walk_first(struct die_walk *walk, Dwarf_Die *parent, unsigned depth, Dwarf_Die *ret)
{
	return step(walk, depth > NESTING_LIMIT ? -1 : dwarf_child(parent, ret), ret);
}

bool die_walk_next(struct die_walk *walk, Dwarf_Die *die)
{
	return step(walk, dwarf_siblingof(die, die), die);
}

/* False if the ranges cannot be read. */
static bool add_live_ranges(const struct binary *binary, const struct split_unit *split,
			    Dwarf_Die *die, size_t index, span_vec *spans)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	while ((at = split_unit_ranges(split, die, at, &base, &start, &end)) > 0)
		if (start < end && binary_is_live(binary, start))
			vec_push(spans, (struct span){start, end, .index = (uint32_t)index});
	return at == 0;
}

/* A unit of perf inject --jit says nothing but where its line table is. */
static void add_sequences(struct units *units, uint32_t index)
{
	struct line_table *table = unit_files(units, &units->all.items[index]);
	if (table && line_cache_fill(units->line_cache, table))
		vec_for_each(span, &table->rows->spans)
			vec_push(&units->spans,
				 (struct span){span->start, span->end, .index = index});
}

struct error *units_open(struct units *units, const struct binary *binary,
			 struct line_cache *line_cache)
{
	units->binary = binary;
	units->line_cache = line_cache;
	TRY(dwarf_view_open(binary_debug_info(binary), &units->view));
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status;
	while ((status = dwarf_get_units(units->view.main.dwarf, cu, &cu, NULL, &type, &die,
					 NULL)) == 0) {
		if (type == DW_UT_type || type == DW_UT_partial)
			continue;
		if ((type != DW_UT_compile && !is_skeleton(&die)) ||
		    !add_live_ranges(binary, NULL, &die, units->all.count, &units->spans))
			units->damaged = true;
		vec_push(&units->all, (struct unit){.die = die});
		if (!dwarf_hasattr(&die, DW_AT_name) && !dwarf_hasattr(&die, DW_AT_low_pc) &&
		    !dwarf_hasattr(&die, DW_AT_ranges))
			add_sequences(units, (uint32_t)units->all.count - 1);
	}
	units->damaged |= status < 0;
	spans_sort(&units->spans);
	return NULL;
}

void units_free(struct units *units)
{
	vec_for_each(unit, &units->all) {
		vec_free(&unit->functions);
		vec_free(&unit->outer);
		vec_free(&unit->inner);
		split_unit_close(unit->split);
	}
	vec_for_each(table, &units->tables)
		line_table_destroy(*table);
	vec_free(&units->all);
	vec_free(&units->spans);
	vec_free(&units->tables);
	map_free(&units->table_by_unit);
	dwarf_view_close(&units->view);
}

static struct line_table *table_of(struct units *units, Dwarf_CU *cu,
				   const struct dwarf_handle *file)
{
	uint32_t index =
		map_get_or_put(&units->table_by_unit, (uintptr_t)cu, (uint32_t)units->tables.count);
	if (index < units->tables.count)
		return units->tables.items[index];
	struct line_table *table = NULL;
	Dwarf_Die die;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_cu_die(cu, &die, NULL, NULL, NULL, NULL, NULL, NULL) &&
	    dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &offset) == 0)
		table = line_table_create(
			&file->sections, units->view.supplement.sections.data[DEBUG_STR], offset,
			dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute)));
	vec_push(&units->tables, table);
	return table;
}

struct line_table *unit_files(struct units *units, struct unit *unit)
{
	return table_of(units, unit->die.cu, &units->view.main);
}

struct line_table *units_files_of(struct units *units, struct unit *unit,
				  const Dwarf_Attribute *attribute)
{
	if (attribute->cu == unit->root.cu)
		return unit->lines;
	Dwarf *dwarf = dwarf_cu_getdwarf(attribute->cu);
	if (dwarf == units->view.main.dwarf)
		return table_of(units, attribute->cu, &units->view.main);
	if (dwarf == units->view.supplement.dwarf)
		return table_of(units, attribute->cu, &units->view.supplement);
	return NULL;
}

struct unit_search {
	const struct binary *binary;
	struct unit *unit;
	bool inside; /* look inside functions and types too, and list only what is there */
	struct die_walk walk;
};

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_inlined_subroutine || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_interface_type;
}

static void add_function(struct unit_search *search, Dwarf_Die *die)
{
	struct unit *unit = search->unit;
	span_vec *spans = search->inside ? &unit->inner : &unit->outer;
	size_t before = spans->count;
	/* Most are declarations, which the abbreviation alone tells. */
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return;
	search->walk.damaged |=
		!add_live_ranges(search->binary, unit->split, die, unit->functions.count, spans);
	if (spans->count > before)
		vec_push(&unit->functions, *die);
}

static void find_functions(struct unit_search *search, Dwarf_Die *parent, unsigned depth,
			   bool nested)
{
	Dwarf_Die die;
	for (bool more = die_walk_first(&search->walk, parent, depth, &die); more;
	     more = die_walk_next(&search->walk, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram && nested == search->inside)
			add_function(search, &die);
		if (tag == DW_TAG_namespace || tag == DW_TAG_module)
			find_functions(search, &die, depth + 1, nested);
		else if (search->inside && may_hold_functions(tag))
			find_functions(search, &die, depth + 1, true);
	}
}

static enum unit_state read_unit(struct units *units, struct unit *unit)
{
	bool is_split = is_skeleton(&unit->die);
	unit->split = is_split ? split_unit_open(&units->view, &unit->die, &unit->root) : NULL;
	unit->lacks_split = is_split && !unit->split;
	if (!unit->split)
		unit->root = unit->die;
	int language = unit->lacks_split ? 0 : dwarf_srclang(&unit->root);
	unit->is_assembly = language == DW_LANG_Mips_Assembler;
	unit->is_cplusplus =
		language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
		language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
	unit->lines = unit_files(units, unit);
	if (!unit->lines || !line_cache_fill(units->line_cache, unit->lines))
		return UNIT_DAMAGED;
	struct unit_search search = {.binary = units->binary, .unit = unit};
	find_functions(&search, &unit->root, 0, false);
	spans_sort(&unit->outer);
	return search.walk.damaged ? UNIT_DAMAGED : UNIT_READY;
}

enum unit_state unit_prepare(struct units *units, struct unit *unit)
{
	if (unit->state == UNIT_UNREAD)
		unit->state = read_unit(units, unit);
	return unit->state;
}

/*
 * In C only gcc nests functions, and it names them "f.0" or "g._omp_fn.1". One that it has merely
 * folded into its twin has no subprogram, and must not cost a walk through the whole unit.
 */
static bool may_be_nested(const struct units *units, struct unit *unit, uint64_t address)
{
	int language = unit->lacks_split ? 0 : dwarf_srclang(&unit->root);
	if (language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11)
		return true;
	const struct symbol *symbol = binary_symbol_at(units->binary, address);
	return !symbol || !symbol->name || strchr(symbol->name, '.');
}

const span_vec *unit_functions_at(struct units *units, struct unit *unit, uint64_t address)
{
	if (spans_find(&unit->outer, address) || !may_be_nested(units, unit, address))
		return &unit->outer;
	if (!unit->searched_inside) {
		struct unit_search search = {.binary = units->binary, .unit = unit, .inside = true};
		find_functions(&search, &unit->root, 0, false);
		spans_sort(&unit->inner);
		unit->searched_inside = true;
		unit->inner_damaged = search.walk.damaged;
	}
	return unit->inner_damaged ? NULL : &unit->inner;
}
