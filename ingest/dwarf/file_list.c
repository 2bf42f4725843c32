/* Goes through the file tables of all units. */
#include "ingest/dwarf/file_list.h"

void file_list_add(struct file_list *list, const struct binary *binary, const struct module *module,
		   enum unit_choice choice)
{
	if (!list->units.binary && binary_debug_info(binary)) {
		list->definitions =
			(struct definitions){.units = &list->units, .texts = &list->texts};
		list->line_cache = line_cache_create(binary, (span_vec){0});
		/* The reader of lines has already warned of it. */
		error_destroy(units_open(&list->units, binary, list->line_cache));
	}
	AUTO_FREE bool *sampled = xcalloc(list->units.all.count, sizeof *sampled);
	for (size_t i = 0; i < module->function_count; i++) {
		const struct span *span =
			spans_find(&list->units.spans, module->functions[i].address);
		if (span)
			sampled[span->index] = true;
	}
	for (size_t i = 0; i < list->units.all.count; i++) {
		struct unit *unit = &list->units.all.items[i];
		struct line_table *table = sampled[i] == (choice == UNITS_SAMPLED)
						   ? unit_files(&list->units, unit)
						   : NULL;
		for (size_t number = 0; table && number < table->files.count; number++) {
			const struct line_file *file = line_table_file(table, number, &list->texts);
			if (file)
				vec_push(&list->files,
					 (struct listed_file){file->path, file->md5, unit});
		}
	}
}

void file_list_free(struct file_list *list)
{
	vec_free(&list->files);
	definitions_free(&list->definitions);
	units_free(&list->units);
	line_cache_destroy(list->line_cache);
	intern_free(&list->texts);
}

definition_vec file_list_take_functions(struct file_list *list, struct unit *unit)
{
	definition_vec functions = {0};
	if (unit->state != UNIT_UNREAD || unit_prepare(&list->units, unit) != UNIT_READY)
		return functions;
	vec_for_each(die, &unit->functions) {
		struct definition definition = definition_of_die(&list->definitions, unit, die);
		if (definition.display && definition.line)
			vec_push(&functions, definition);
	}
	return functions;
}
