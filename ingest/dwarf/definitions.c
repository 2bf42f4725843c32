/* Follows DIEs to their abstract origins and declarations, once for each function. */
#include "ingest/dwarf/definitions.h"

#include <dwarf.h>

#include "base/text.h"
#include "ingest/elf/names.h"
#include "model/code.h"

enum { LINK_LIMIT = 16, ANCESTOR_LIMIT = 64 };

struct child_list {
	VEC(Dwarf_Die) dies;
};

struct lambda_list {
	VEC(uint64_t) positions; /* sorted */
};

/* The DIEs around one, from the outermost, without the unit's. */
struct ancestors {
	Dwarf_Die dies[ANCESTOR_LIMIT];
	size_t count;
};

static const struct child_list *children_of(struct definitions *definitions, Dwarf_Die *parent)
{
	uint32_t index = map_get_or_put(&definitions->children_by_die, (uintptr_t)parent->addr,
					(uint32_t)definitions->child_lists.count);
	if (index == definitions->child_lists.count) {
		struct child_list list = {0};
		struct die_walk walk = {0};
		Dwarf_Die die;
		for (bool more = die_walk_first(&walk, parent, 0, &die); more;
		     more = die_walk_next(&walk, &die))
			vec_push(&list.dies, die);
		vec_push(&definitions->child_lists, list);
	}
	return &definitions->child_lists.items[index];
}

static int starts_after(const void *item, const void *key)
{
	return (uintptr_t)((const Dwarf_Die *)item)->addr > (uintptr_t)key ? 0 : -1;
}

/* DIEs do not know their parents, so this comes down from the top. */
static void find_ancestors(struct definitions *definitions, Dwarf_Die *die, struct ancestors *ret)
{
	Dwarf_Die at;
	bool has_unit = dwarf_diecu(die, &at, NULL, NULL);
	for (ret->count = 0; has_unit && ret->count < ANCESTOR_LIMIT;
	     ret->dies[ret->count++] = at) {
		const struct child_list *list = children_of(definitions, &at);
		size_t after = lower_bound(list->dies.items, list->dies.count, sizeof at, die->addr,
					   starts_after);
		if (!after)
			break;
		at = list->dies.items[after - 1];
		if (at.addr == die->addr)
			return;
	}
	ret->count = 0;
}

/* The DIE that one is an instance or the definition of. */
static bool follow_link(Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Attribute link;
	if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
	    !dwarf_attr(die, DW_AT_specification, &link))
		return false;
	/* libdw 0.188 looks these up in the wrong file, but knows their forerunner. */
	if (link.form == DW_FORM_ref_sup4 || link.form == DW_FORM_ref_sup8)
		link.form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(&link, ret);
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Die next;
	for (int i = 0; i < LINK_LIMIT && follow_link(&die, &next); i++)
		die = next;
	return die;
}

/* The attribute of the DIE, or else of the nearest that it links to. */
static Dwarf_Attribute *inherited(const Dwarf_Die *die, unsigned name, Dwarf_Attribute *ret)
{
	Dwarf_Die at = *die, next;
	for (int i = 0; !dwarf_attr(&at, name, ret); i++) {
		if (i == LINK_LIMIT || !follow_link(&at, &next))
			return NULL;
		at = next;
	}
	return ret;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(inherited(die, name, &attribute));
	return text && *text ? text : NULL;
}

static bool is_class(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_call_operator(Dwarf_Die *die)
{
	const char *name = text_attribute(die, DW_AT_name);
	return name && text_starts_with(name, "operator()");
}

/* Where a lambda's class is in the source, by line and then column; 0 for any other DIE. */
static uint64_t lambda_position(Dwarf_Die *die)
{
	int line, column = 0;
	if (!is_class(die) || text_attribute(die, DW_AT_name))
		return 0;
	struct die_walk walk = {0};
	Dwarf_Die member;
	bool more = die_walk_first(&walk, die, 0, &member);
	while (more && !is_call_operator(&member))
		more = die_walk_next(&walk, &member);
	if (!more || dwarf_decl_line(die, &line) != 0)
		return 0;
	dwarf_decl_column(die, &column);
	return (uint64_t)(uint32_t)line << 32 | (uint32_t)column;
}

static void find_lambdas(struct die_walk *walk, Dwarf_Die *parent, unsigned depth,
			 struct lambda_list *list)
{
	Dwarf_Die die;
	for (bool more = die_walk_first(walk, parent, depth, &die); more;
	     more = die_walk_next(walk, &die)) {
		uint64_t position = lambda_position(&die);
		if (position)
			vec_push(&list->positions, position);
		int tag = dwarf_tag(&die);
		if (is_class(&die) || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
			find_lambdas(walk, &die, depth + 1, list);
	}
}

/*
 * If that ancestor is a lambda's class, its place among the lambdas of the outermost function
 * around it, from 1 in source order. Otherwise 0.
 */
static size_t lambda_number(struct definitions *definitions, struct ancestors *ancestors,
			    size_t index)
{
	Dwarf_Die *function = ancestors->dies, *class = &ancestors->dies[index];
	while (function < class && dwarf_tag(function) != DW_TAG_subprogram)
		function++;
	uint64_t position = function < class ? lambda_position(class) : 0;
	if (!position)
		return 0;
	uint32_t known = map_get_or_put(&definitions->lambdas_by_die, (uintptr_t)function->addr,
					(uint32_t)definitions->lambda_lists.count);
	if (known == definitions->lambda_lists.count) {
		struct lambda_list list = {0};
		find_lambdas(&(struct die_walk){0}, function, 0, &list);
		vec_sort(&list.positions, compare_u64);
		vec_push(&definitions->lambda_lists, list);
	}
	const struct lambda_list *list = &definitions->lambda_lists.items[known];
	return 1 + lower_bound(list->positions.items, list->positions.count, sizeof position,
			       &position, compare_u64);
}

/*
 * gcc gives no linkage name to C++ functions that are local to their file. Returns the
 * lambda_number() of the innermost scope.
 */
static size_t add_qualifiers(struct definitions *definitions, Dwarf_Die *die, struct buffer *text)
{
	Dwarf_Die declaration = declaration_of(*die);
	struct ancestors ancestors;
	find_ancestors(definitions, &declaration, &ancestors);
	size_t lambda = 0;
	for (size_t i = 0; i < ancestors.count; i++) {
		Dwarf_Die *scope = &ancestors.dies[i];
		lambda = lambda_number(definitions, &ancestors, i);
		const char *name = text_attribute(scope, DW_AT_name);
		if (name)
			name_add_stable(text, name);
		else if (dwarf_tag(scope) == DW_TAG_namespace)
			buffer_add_text(text, "(anonymous namespace)");
		else if (lambda > 1)
			buffer_printf(text, "{unnamed type#%zu}", lambda);
		else if (is_class(scope))
			buffer_add_text(text, "{unnamed type}");
		else
			continue;
		buffer_add_text(text, "::");
	}
	return lambda;
}

/* `scratch` holds what goes before the name where it is displayed. */
static struct definition named(struct definitions *definitions, const char *raw)
{
	AUTO_FREE char *stem = xstrdup(raw);
	stem[symbol_stem_length(stem)] = '\0';
	struct buffer *text = &definitions->scratch;
	struct definition definition = {0};
	name_add_display(text, stem);
	definition.display = intern_text(definitions->texts, buffer_text(text));
	text->size = 0;
	name_add_stable(text, stem);
	definition.name = intern_text(definitions->texts, buffer_text(text));
	text->size = 0;
	return definition;
}

struct definition definition_of_symbol(struct definitions *definitions, const char *symbol)
{
	return symbol ? named(definitions, symbol) : (struct definition){0};
}

static bool read_position(struct definitions *definitions, struct unit *unit, Dwarf_Die *die,
			  struct definition *definition)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line, file;
	if (dwarf_formudata(inherited(die, DW_AT_decl_line, &attribute), &line) != 0 ||
	    dwarf_formudata(inherited(die, DW_AT_decl_file, &attribute), &file) != 0)
		return false;
	struct line_table *table = units_files_of(definitions->units, unit, &attribute);
	definition->file = table ? line_table_file(table, file, definitions->texts) : NULL;
	definition->line = definition->file ? (uint32_t)line : 0;
	return true;
}

static struct definition read_definition(struct definitions *definitions, struct unit *unit,
					 Dwarf_Die *die)
{
	const char *name = text_attribute(die, DW_AT_linkage_name);
	if (!name)
		name = text_attribute(die, DW_AT_MIPS_linkage_name);
	size_t lambda = 0;
	if (!name) {
		name = text_attribute(die, DW_AT_name);
		if (name && unit->is_cplusplus)
			lambda = add_qualifiers(definitions, die, &definitions->scratch);
	}
	struct definition definition = definition_of_symbol(definitions, name);
	if (lambda > 1) {
		AUTO_FREE char *numbered = xasprintf("%s#%zu", definition.name, lambda);
		definition.name = intern_text(definitions->texts, numbered);
	}
	if (!read_position(definitions, unit, die, &definition) && unit->is_cplusplus) {
		/* gcc gives the position of a lambda only to its class. */
		Dwarf_Die declaration = declaration_of(*die);
		struct ancestors ancestors;
		find_ancestors(definitions, &declaration, &ancestors);
		if (ancestors.count && is_class(&ancestors.dies[ancestors.count - 1]))
			read_position(definitions, unit, &ancestors.dies[ancestors.count - 1],
				      &definition);
	}
	return definition;
}

struct definition definition_of_die(struct definitions *definitions, struct unit *unit,
				    Dwarf_Die *die)
{
	Dwarf_Die origin;
	if (dwarf_tag(die) == DW_TAG_inlined_subroutine && follow_link(die, &origin))
		die = &origin;
	/* Units of several languages can share an origin, and each displays it in its own way. */
	uint64_t key = (uint64_t)(uintptr_t)die->addr << 1 | unit->is_cplusplus;
	uint32_t index =
		map_get_or_put(&definitions->by_die, key, (uint32_t)definitions->known.count);
	if (index == definitions->known.count)
		vec_push(&definitions->known, read_definition(definitions, unit, die));
	return definitions->known.items[index];
}

void definitions_free(struct definitions *definitions)
{
	vec_for_each(list, &definitions->child_lists)
		vec_free(&list->dies);
	vec_free(&definitions->child_lists);
	vec_for_each(list, &definitions->lambda_lists)
		vec_free(&list->positions);
	vec_free(&definitions->lambda_lists);
	map_free(&definitions->lambdas_by_die);
	vec_free(&definitions->known);
	map_free(&definitions->by_die);
	map_free(&definitions->children_by_die);
	buffer_free(&definitions->scratch);
}
