/* Address spaces: the log of mappings, and the rules by which a new mapping joins a space. */
#include "ingest/maps/space.h"

#include <time.h>

#include "base/hash.h"

enum {
	HUGE_PAGE_SIZE = 2 << 20,
	/* A tree that took this many steps to build is kept for good, to bound later replays. */
	KEEP_AFTER_STEPS = 4096,
	KEEP_FORKED_AFTER_STEPS = 64,
};

struct version {
	struct logged_mapping mapping;
	struct mapping_tree *tree; /* NULL unless it is kept, or was wanted lately */
	uint32_t previous;
	bool forked, wanted;
};

struct space_log {
	struct mapped_files *files;
	VEC(struct version) versions;
	VEC(uint32_t) cached; /* the versions that have a tree for now */
	VEC(uint32_t) path;
	uint64_t seed;
};

uint64_t space_id(const struct space *space)
{
	return space->id;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = mapping_tree_find(space->user, address);
	return mapping ? mapping : mapping_tree_find(space->kernel, address);
}

void space_release(struct space *space)
{
	mapping_tree_release(STEAL(space->user));
	mapping_tree_release(STEAL(space->kernel));
}

struct space_log *space_log_create(struct mapped_files *files)
{
	struct space_log *log = xcalloc(1, sizeof *log);
	struct timespec now = {0};
	clock_gettime(CLOCK_MONOTONIC, &now);
	log->seed = hash_mix((uintptr_t)log, (uint64_t)now.tv_nsec);
	log->files = files;
	vec_extend_to(&log->versions, EMPTY_VERSION + 1);
	return log;
}

void space_log_destroy(struct space_log *log)
{
	if (!log)
		return;
	vec_for_each(version, &log->versions)
		mapping_tree_release(version->tree);
	vec_free(&log->versions);
	vec_free(&log->cached);
	vec_free(&log->path);
	free(log);
}

uint32_t space_log_add(struct space_log *log, uint32_t previous, struct logged_mapping mapping)
{
	vec_push(&log->versions, (struct version){.mapping = mapping, .previous = previous});
	return (uint32_t)log->versions.count - 1;
}

void space_log_forked(struct space_log *log, uint32_t version)
{
	log->versions.items[version].forked = true;
}

static bool is_kind(const struct mapping *mapping, enum mapped_kind kind)
{
	return mapping && mapping->file->kind == kind;
}

/* Whether both would be parts of one larger mapping. */
static bool in_line(const struct mapping *left, const struct mapping *right)
{
	return left && right && left->file == right->file &&
	       left->start - left->offset == right->start - right->offset;
}

static bool on_huge_pages(uint64_t start, uint64_t end)
{
	return start % HUGE_PAGE_SIZE == 0 && end % HUGE_PAGE_SIZE == 0;
}

static void extend_down(struct mapping *mapping, uint64_t start)
{
	mapping->offset -= mapping->start - start;
	mapping->start = start;
}

/*
 * Programs move their code to huge pages by copying it to anonymous memory at the same address.
 * Returns the file's mapping that `anonymous` is such a copy of, or NULL. No record tells of an
 * unmapping, so memory that only lies over a file may be a compiler's, where a library once was.
 */
static const struct mapping *copied_text(const struct mapping_tree *tree,
					 const struct mapping *anonymous)
{
	const struct mapping *next = mapping_tree_next(tree, anonymous->start);
	if (!is_kind(next, MAPPED_FILE))
		return NULL;
	if (next->start <= anonymous->start && anonymous->end <= next->end)
		return on_huge_pages(anonymous->start, anonymous->end) ? next : NULL;
	const struct mapping *before = mapping_tree_find(tree, anonymous->start - 1);
	return next->start == anonymous->end && in_line(before, next) ? next : NULL;
}

/* The same in the order of /proc/PID/maps: takes in a copy that ends where `text` starts. */
static void absorb_copied_text(const struct mapping_tree *tree, struct mapping *text)
{
	const struct mapping *copy = mapping_tree_find(tree, text->start - 1);
	if (!is_kind(copy, MAPPED_ANONYMOUS) || text->offset < text->start - copy->start)
		return;
	if (in_line(mapping_tree_find(tree, copy->start - 1), text) ||
	    (copy->end == text->start && on_huge_pages(copy->start, copy->end)))
		extend_down(text, copy->start);
}

/* Code runs on from one mapping into the next, so neighbours that are in line become one. */
static void put_merged(struct space_log *log, struct mapping_tree **tree, struct mapping mapping)
{
	const struct mapping *before = mapping_tree_find(*tree, mapping.start - 1);
	const struct mapping *after = mapping_tree_find(*tree, mapping.end);
	if (in_line(before, &mapping))
		extend_down(&mapping, before->start);
	if (in_line(&mapping, after))
		mapping.end = after->end;
	mapping_tree_put(tree, mapping, log->seed);
}

/* The kernel's mapping often spans its modules, so it takes only the gaps between them. */
static void put_kernel(struct space_log *log, struct mapping_tree **tree, struct mapping kernel)
{
	for (uint64_t at = kernel.start; at < kernel.end;) {
		const struct mapping *module = mapping_tree_next(*tree, at);
		while (is_kind(module, MAPPED_KERNEL))
			module = mapping_tree_next(*tree, module->end);
		struct mapping gap = {at, module ? MIN(module->start, kernel.end) : kernel.end,
				      kernel.offset + (at - kernel.start), kernel.file};
		at = module ? module->end : kernel.end;
		if (gap.start < gap.end)
			mapping_tree_put(tree, gap, log->seed);
	}
}

static void apply(struct space_log *log, struct mapping_tree **tree,
		  const struct logged_mapping *logged)
{
	struct mapping mapping = {logged->start, logged->end, logged->offset,
				  mapped_files_get(log->files, logged->mention)};
	if (is_kind(&mapping, MAPPED_KERNEL)) {
		put_kernel(log, tree, mapping);
		return;
	}
	if (is_kind(&mapping, MAPPED_FILE))
		absorb_copied_text(*tree, &mapping);
	const struct mapping *text =
		is_kind(&mapping, MAPPED_ANONYMOUS) ? copied_text(*tree, &mapping) : NULL;
	if (text) {
		mapping.file = text->file;
		mapping.offset = text->offset + (mapping.start - text->start);
	}
	put_merged(log, tree, mapping);
}

/* Builds a version's tree from the nearest earlier version that has one. */
static void replay(struct space_log *log, uint32_t target)
{
	struct version *versions = log->versions.items;
	uint32_t base = target;
	for (; base != EMPTY_VERSION && !versions[base].tree; base = versions[base].previous)
		vec_push(&log->path, base);

	struct mapping_tree *tree = mapping_tree_share(versions[base].tree);
	for (size_t steps = 1; log->path.count; steps++) {
		struct version *version = &versions[log->path.items[--log->path.count]];
		apply(log, &tree, &version->mapping);
		if (log->path.count &&
		    steps >= (version->forked ? KEEP_FORKED_AFTER_STEPS : KEEP_AFTER_STEPS)) {
			version->tree = mapping_tree_share(tree);
			steps = 0;
		}
	}
	versions[target].tree = tree;
	vec_push(&log->cached, target);
}

static struct mapping_tree *tree_of(struct space_log *log, uint32_t index)
{
	struct version *version = &log->versions.items[index];
	if (index != EMPTY_VERSION && !version->tree)
		replay(log, index);
	version->wanted = true;
	return mapping_tree_share(version->tree);
}

/* The next samples will be in the same versions as the last ones, or in their successors. */
static void forget_unwanted(struct space_log *log)
{
	size_t count = 0;
	vec_for_each(index, &log->cached) {
		struct version *version = &log->versions.items[*index];
		if (version->wanted)
			log->cached.items[count++] = *index;
		else
			mapping_tree_release(STEAL(version->tree));
		version->wanted = false;
	}
	log->cached.count = count;
}

void space_log_build(struct space_log *log, struct space *spaces, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t versions = spaces[i].id - 1;
		spaces[i].user = tree_of(log, (uint32_t)(versions >> 32));
		spaces[i].kernel = tree_of(log, (uint32_t)versions);
	}
	forget_unwanted(log);
}
