/* pprof's format: the message Profile of its profile.proto, in gzip. */
#include <libdeflate.h>
#include <math.h>

#include "base/intern.h"
#include "base/text.h"
#include "model/own_code.h"
#include "query/export/stacks.h"
#include "query/print/run_wording.h"
#include "query/view/event.h"

/* The numbers of the fields of each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_COMMENT = 13
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ENTRY_ID = 1 }; /* of a mapping, a location or a function */
enum { MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_LINKAGE_NAME, FUNCTION_FILE, FUNCTION_FIRST_LINE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, GZIP_LEVEL = 6 };

struct pprof_writer {
	struct cost_tree tree;
	struct buffer profile;
	struct intern strings;
	struct intern mappings, locations, functions; /* the messages, less their ids */
	struct arena arena;
};

static void add_number(struct buffer *message, unsigned field, uint64_t value)
{
	buffer_add_varint(message, field << 3 | WIRE_NUMBER);
	buffer_add_varint(message, value);
}

static void add_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
	buffer_add_varint(message, field << 3 | WIRE_BYTES);
	buffer_add_varint(message, size);
	buffer_add(message, bytes, size);
}

/* Leaves `inner` empty. */
static void add_message(struct buffer *message, unsigned field, struct buffer *inner)
{
	add_bytes(message, field, inner->data, inner->size);
	inner->size = 0;
}

/* Strings have to be UTF-8, and pprof prints them as they are. */
static void add_string(struct pprof_writer *writer, struct buffer *message, unsigned field,
		       const char *text)
{
	CLEANUP(buffer_free) struct buffer printable = {0};
	buffer_add_printable(&printable, text ? text : "");
	add_number(message, field,
		   intern_add(&writer->strings, buffer_text(&printable), printable.size));
}

/* The id of `entry` in one of the profile's tables. It is added if it is new. */
static uint32_t entry_id(struct pprof_writer *writer, struct intern *table, unsigned field,
			 struct buffer *entry)
{
	size_t known = table->entries.count;
	uint32_t id = intern_add(table, entry->data, entry->size) + 1;
	if (id > known) {
		add_number(entry, ENTRY_ID, id);
		add_message(&writer->profile, field, entry);
	}
	return id;
}

static uint32_t mapping_id(struct pprof_writer *writer, const struct module *module)
{
	CLEANUP(buffer_free) struct buffer mapping = {0};
	add_string(writer, &mapping, MAPPING_FILE, module->path);
	add_string(writer, &mapping, MAPPING_BUILD_ID, module->build_id);
	/* So that pprof does not look for the binary. */
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		add_number(&mapping, field, true);
	return entry_id(writer, &writer->mappings, PROFILE_MAPPING, &mapping);
}

static uint32_t function_id(struct pprof_writer *writer, const struct cost_node *node)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(buffer_free) struct buffer entry = {0};
	const struct cost_function *function = &writer->tree.functions.items[node->function];
	const char *name = stack_frame_name(&arena, function);
	add_string(writer, &entry, FUNCTION_NAME, name);
	/* pprof takes equal names as still mangled, and would shorten them. */
	if (!text_equal(function->name, name))
		add_string(writer, &entry, FUNCTION_LINKAGE_NAME, function->name);
	add_string(writer, &entry, FUNCTION_FILE, node->path);
	if (text_equal(node->path, function->path))
		add_number(&entry, FUNCTION_FIRST_LINE, function->first_line);
	return entry_id(writer, &writer->functions, PROFILE_FUNCTION, &entry);
}

/* A location has the lines of a node and of those that it is inlined in. */
static uint32_t location_id(struct pprof_writer *writer, const struct cost_node *node)
{
	CLEANUP(buffer_free) struct buffer location = {0};
	CLEANUP(buffer_free) struct buffer line = {0};
	add_number(&location, LOCATION_MAPPING,
		   mapping_id(writer, writer->tree.functions.items[node->function].module));
	for (;; node = &writer->tree.nodes.items[node->parent]) {
		add_number(&line, LINE_FUNCTION, function_id(writer, node));
		add_number(&line, LINE_NUMBER, node->line);
		add_message(&location, LOCATION_LINE, &line);
		if (!node->inlined)
			return entry_id(writer, &writer->locations, PROFILE_LOCATION, &location);
	}
}

static void add_label(struct pprof_writer *writer, struct buffer *sample, const char *key,
		      const char *text)
{
	CLEANUP(buffer_free) struct buffer label = {0};
	add_string(writer, &label, LABEL_KEY, key);
	add_string(writer, &label, LABEL_TEXT, text);
	add_message(sample, SAMPLE_LABEL, &label);
}

/* `locations` has the id of each node's location, or 0 until that is needed. */
static void add_sample(struct pprof_writer *writer, uint32_t index, enum side side,
		       uint32_t *locations)
{
	CLEANUP(buffer_free) struct buffer sample = {0};
	CLEANUP(buffer_free) struct buffer numbers = {0};
	const struct cost_node *nodes = writer->tree.nodes.items;
	bool starts_location = true, estimated = false;
	for (uint32_t at = index; at != NO_INDEX; at = nodes[at].parent) {
		if (starts_location && !locations[at])
			locations[at] = location_id(writer, &nodes[at]);
		if (starts_location)
			buffer_add_varint(&numbers, locations[at]);
		starts_location = !nodes[at].inlined;
		estimated |= nodes[at].estimated;
	}
	add_message(&sample, SAMPLE_LOCATIONS, &numbers);
	double sign = side == SIDE_OLD ? -1 : 1;
	buffer_add_varint(&numbers, (uint64_t)llround(sign * nodes[index].samples[side]));
	buffer_add_varint(&numbers, (uint64_t)llround(sign * nodes[index].events[side]));
	add_message(&sample, SAMPLE_VALUES, &numbers);
	/* As after -diff_base: pprof then gives percentages of these samples' total. */
	if (side == SIDE_OLD)
		add_label(writer, &sample, "pprof::base", "true");
	if (estimated)
		add_label(writer, &sample, "callers", "estimated");
	add_message(&writer->profile, PROFILE_SAMPLE, &sample);
}

static void add_sample_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	CLEANUP(buffer_free) struct buffer type = {0};
	add_string(writer, &type, VALUE_TYPE_NAME, name);
	add_string(writer, &type, VALUE_TYPE_UNIT, unit);
	add_message(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
}

static void add_opening(struct pprof_writer *writer, const struct export_request *request)
{
	const struct view *view = request->view;
	const struct run_pair *pair = request->pair;
	intern_add(&writer->strings, "", 0);
	add_sample_type(writer, "samples", "count");
	bool is_time = events_compare(view->event, "cpu-clock") ||
		       events_compare(view->event, "task-clock");
	add_sample_type(writer, view->event, is_time ? "nanoseconds" : "count");
	add_string(writer, &writer->profile, PROFILE_COMMENT,
		   pair ? arena_printf(&writer->arena, "Run '%s', scaled by %.3f, less run '%s'",
				       view->run->tag, pair->scaling.factor,
				       pair->views[SIDE_OLD]->run->tag)
			: arena_printf(&writer->arena, "Run '%s'", view->run->tag));
	/* pprof names a profile after its first mapping. */
	vec_for_each(function, &writer->tree.functions)
		if (!writer->mappings.entries.count && !module_is_system(function->module))
			mapping_id(writer, function->module);
}

static void add_gzip(struct buffer *out, const struct buffer *plain)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	if (!compressor)
		out_of_memory();
	size_t bound = libdeflate_gzip_compress_bound(compressor, plain->size);
	char *room = buffer_reserve(out, bound);
	out->size += libdeflate_gzip_compress(compressor, plain->data, plain->size, room, bound);
	libdeflate_free_compressor(compressor);
}

struct error *export_pprof(const struct export_request *request, struct output *out)
{
	struct pprof_writer writer = {0};
	export_stacks(request, &writer.tree);
	add_opening(&writer, request);
	AUTO_FREE uint32_t *locations = xcalloc(writer.tree.nodes.count, sizeof *locations);
	for (uint32_t i = 0; i < writer.tree.nodes.count; i++) {
		const struct cost_node *node = &writer.tree.nodes.items[i];
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			if (node->events[side] + node->samples[side] > 0)
				add_sample(&writer, i, side, locations);
	}
	vec_for_each(text, &writer.strings.entries)
		add_bytes(&writer.profile, PROFILE_STRING, text->bytes, text->size);
	add_gzip(&out->text, &writer.profile);

	cost_tree_free(&writer.tree);
	buffer_free(&writer.profile);
	intern_free(&writer.strings);
	intern_free(&writer.mappings);
	intern_free(&writer.locations);
	intern_free(&writer.functions);
	arena_free(&writer.arena);
	return NULL;
}
