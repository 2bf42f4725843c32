/*
 * LLVM's sample profile as text, which `clang -fprofile-sample-use` takes. A line is known by its
 * distance from its function's first line, and counts as often as its busiest instruction ran.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "model/symbol.h"
#include "query/export/binary_counts.h"

/* In the order in which they are written under one parent. */
enum entry_kind { ENTRY_LINE, ENTRY_TARGET, ENTRY_FUNCTION };

/* A function, inlined or not, has lines and inlined functions. A line has the targets of calls. */
struct profile_entry {
	uint32_t parent;
	enum entry_kind kind;
	uint32_t offset, discriminator; /* of a line, or of the call that was inlined */
	const char *name;		/* NULL in a line */
	uint64_t count;			/* in a function: of all the bytes that ran */
	uint64_t calls;			/* to a function that is not inlined, or from a line */
	uint32_t first_child;		/* in `order`, or 0 if it has none */
};

struct sample_profile {
	VEC(struct profile_entry) entries;
	struct map index;
	uint32_t *order; /* by parent, with the outermost functions first */
};

static uint32_t entry_for(struct sample_profile *profile, struct profile_entry entry)
{
	uint64_t key = hash_mix(hash_mix(0, (uint64_t)entry.kind << 32 | entry.parent),
				(uint64_t)entry.offset << 32 | entry.discriminator);
	key = entry.name ? hash_bytes_seeded(entry.name, strlen(entry.name), key) : key;
	uint32_t index = map_get_or_put(&profile->index, key, (uint32_t)profile->entries.count);
	if (index == profile->entries.count)
		vec_push(&profile->entries, entry);
	return index;
}

/*
 * LLVM packs several numbers into a discriminator: the one that tells a line's blocks apart, then
 * how many copies of a loop's body each pass runs. Each takes 1 bit if it is 0, else 7 or 14.
 */
static uint32_t take_packed(uint32_t *packed)
{
	uint32_t bits = *packed;
	bool is_long = bits & 0x40;
	*packed >>= bits & 1 ? 1 : is_long ? 14 : 7;
	return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
}

static struct profile_entry line_of(const struct frame *frame, const struct frame_detail *detail,
				    uint32_t *copies)
{
	struct frame_detail known = detail ? *detail : (struct frame_detail){0};
	uint32_t first_line = frame->first_line ? frame->first_line : known.first_line;
	struct profile_entry line = {.offset = ((known.lacks_line ? 0 : frame->line) - first_line) &
					       UINT16_MAX,
				     .discriminator = take_packed(&known.discriminator)};
	uint32_t factor = take_packed(&known.discriminator);
	*copies = MAX(factor, 1);
	return line;
}

/* The entry of the frame's function. It and those that it is inlined in gain `count`. */
static uint32_t add_function(struct sample_profile *profile, const struct frame *frame,
			     const struct frame_detail *detail, uint64_t count)
{
	struct profile_entry function = {.parent = NO_INDEX};
	if (frame->caller) {
		uint32_t copies;
		detail = detail ? detail->caller : NULL;
		function = line_of(frame->caller, detail, &copies);
		function.parent = add_function(profile, frame->caller, detail, count);
	}
	function.kind = ENTRY_FUNCTION;
	function.name = frame->name;
	uint32_t index = entry_for(profile, function);
	profile->entries.items[index].count += count;
	return index;
}

/* The line at `address`, of which `size` bytes ran `runs` times; NO_INDEX if DWARF has none. */
static uint32_t add_line(struct sample_profile *profile, const struct function *function,
			 uint64_t address, uint64_t size, uint64_t runs)
{
	const struct frame *site = function_site_at(function, address);
	if (!site)
		return NO_INDEX;
	const struct frame_detail *detail = function_detail_at(function, address);
	uint32_t copies;
	struct profile_entry line = line_of(site, detail, &copies);
	line.parent = add_function(profile, site, detail, size * runs);
	uint32_t index = entry_for(profile, line);
	profile->entries.items[index].count =
		MAX(profile->entries.items[index].count, runs * copies);
	return index;
}

/* Lines that never ran are listed too, since the compiler would otherwise guess. */
static void add_lines(struct sample_profile *profile, const struct function *function,
		      const struct byte_count *bytes)
{
	size_t row = 0, detail = 0;
	for (uint32_t start = 0, end; start < function->size; start = end) {
		while (row < function->row_count && function->rows[row].offset <= start)
			row++;
		while (detail < function->detail_count && function->details[detail].offset <= start)
			detail++;
		uint32_t limit =
			row < function->row_count ? function->rows[row].offset : function->size;
		if (detail < function->detail_count)
			limit = MIN(limit, function->details[detail].offset);
		for (end = start + 1; end < limit && bytes[end].runs == bytes[start].runs;)
			end++;
		add_line(profile, function, function->address + start, end - start,
			 bytes[start].runs);
	}
}

static void add_call(struct sample_profile *profile, const struct binary_counts *counts,
		     const struct taken_branch *branch)
{
	const struct function *callee = binary_counts_function(counts, branch->to);
	if (!callee || callee->address != branch->to.address || symbol_owner_length(callee->symbol))
		return;
	const struct frame *outermost = function_site_at(callee, callee->address);
	if (!outermost)
		return;
	while (outermost->caller)
		outermost = outermost->caller;
	uint32_t function = add_function(profile, outermost, NULL, 0);
	profile->entries.items[function].calls += branch->count;
	uint32_t line = add_line(profile, binary_counts_function(counts, branch->from),
				 branch->from.address, 0, 0);
	if (line == NO_INDEX)
		return;
	uint32_t target = entry_for(
		profile, (struct profile_entry){line, ENTRY_TARGET, .name = outermost->name});
	profile->entries.items[target].count += branch->count;
	profile->entries.items[line].calls += branch->count;
}

static int compare_entries(const void *a, const void *b, void *entries)
{
	const struct profile_entry *left = (struct profile_entry *)entries + *(const uint32_t *)a;
	const struct profile_entry *right = (struct profile_entry *)entries + *(const uint32_t *)b;
	int order = COMPARE(left->parent + 1, right->parent + 1);
	order = order ? order : COMPARE(left->kind, right->kind);
	order = order ? order : COMPARE(left->offset, right->offset);
	order = order ? order : COMPARE(left->discriminator, right->discriminator);
	order = order ? order : COMPARE(right->count, left->count);
	return order || !left->name ? order : strcmp(left->name, right->name);
}

static void write_entries(const struct sample_profile *profile, uint32_t parent, size_t first,
			  size_t depth, struct output *out)
{
	for (size_t i = first; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[profile->order[i]];
		if (entry->parent != parent)
			return;
		if (entry->kind != ENTRY_TARGET && out->text.size)
			output_end_line(out);
		if (entry->kind != ENTRY_TARGET && depth) {
			buffer_add_repeated(&out->text, ' ', depth);
			buffer_printf(&out->text, "%" PRIu32, entry->offset);
			if (entry->discriminator)
				buffer_printf(&out->text, ".%" PRIu32, entry->discriminator);
			buffer_add_char(&out->text, ':');
		}
		if (depth)
			buffer_add_char(&out->text, ' ');
		if (entry->name) {
			buffer_add_printable(&out->text, entry->name);
			buffer_printf(&out->text, ":%" PRIu64, entry->count);
		} else {
			/* As in llvm-profgen, only a line that is not inlined runs at least as
			 * often as it calls. */
			buffer_printf(&out->text, "%" PRIu64,
				      MAX(entry->count, depth == 1 ? entry->calls : 0));
		}
		if (!depth)
			buffer_printf(&out->text, ":%" PRIu64, entry->calls);
		if (entry->first_child)
			write_entries(profile, profile->order[i], entry->first_child, depth + 1,
				      out);
	}
}

static void write_profile(struct sample_profile *profile, struct output *out)
{
	struct profile_entry *entries = profile->entries.items;
	AUTO_FREE uint32_t *order = xcalloc(profile->entries.count, sizeof *order);
	for (uint32_t i = 0; i < profile->entries.count; i++)
		order[i] = i;
	sort_array_with(order, profile->entries.count, sizeof *order, compare_entries, entries);
	for (size_t i = profile->entries.count; i--;)
		if (entries[order[i]].parent != NO_INDEX)
			entries[entries[order[i]].parent].first_child = (uint32_t)i;
	profile->order = order;
	write_entries(profile, NO_INDEX, 0, 0, out);
	output_end_line(out);
}

static void sample_profile_free(struct sample_profile *profile)
{
	vec_free(&profile->entries);
	map_free(&profile->index);
}

struct error *export_llvm(const struct export_request *request, struct output *out)
{
	CLEANUP(binary_counts_free) struct binary_counts counts = {0};
	TRY(binary_counts_gather(request, "llvm", &counts));
	CLEANUP(sample_profile_free) struct sample_profile profile = {0};
	bool has_other_names = false;
	for (size_t i = 0; i < counts.module->function_count; i++) {
		if (!counts.bytes[i])
			continue;
		add_lines(&profile, &counts.module->functions[i], counts.bytes[i]);
		has_other_names |= counts.module->functions[i].full_symbol != NULL;
	}
	if (!profile.entries.count)
		return error_new("%s: it has no lines, which --to llvm needs; build it with -g, or "
				 "ingest again with --debug-dir",
				 counts.module->path);
	if (has_other_names)
		warnings_add(request->warnings,
			     "%s: hsdb keeps Rust's names without their hashes, so a compiler will "
			     "not find those functions in this profile; use llvm-profgen for them",
			     counts.module->path);
	vec_for_each(branch, &counts.branches)
		add_call(&profile, &counts, branch);
	write_profile(&profile, out);
	return NULL;
}
