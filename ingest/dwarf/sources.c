/*
 * Decides which source files to keep: all that frames name and then, if some of the user's own were
 * found, the rest of those.
 */
#include "ingest/dwarf/sources.h"

#include <errno.h>

#include "base/text.h"
#include "ingest/dwarf/file_list.h"
#include "ingest/dwarf/includes.h"
#include "ingest/dwarf/source_finder.h"
#include "ingest/elf/checksum.h"
#include "model/own_code.h"

/* The text of one module's files without samples. */
enum { UNSAMPLED_LIMIT = 16 << 20 };

/* In the order in which they are sought. */
enum file_origin { FILE_SAMPLED, FILE_OF_SAMPLED_UNIT, FILE_OF_OTHER_UNIT, FILE_INCLUDED };

struct known_file {
	struct wanted_file wanted;
	enum file_origin origin;
	bool is_own, sought;
	struct unit *unit; /* the first that names an unsampled file, or NULL */
	include_vec includes;
};

struct collector {
	const struct binary *binary;
	const struct module *module;
	bool has_md5s; /* those of the sampled units have been noted */
	struct source_finder finder;
	struct toolchain toolchain;
	struct file_list list;
	VEC(struct known_file *) files;
	struct intern paths; /* each file under its path, and its plain path if that is free */
	VEC(struct known_file *) by_path; /* by the index in `paths` */
	struct intern base_names;	  /* of all that DWARF names */
	struct intern folders;		  /* that hold own files, with their last slash */
	struct intern sought_names;	  /* the includes that were sought in all `folders` */
	VEC(struct known_file *) unfollowed;
	VEC(struct source_file) kept;
	size_t unsampled_size, past_limit;
	struct arena *arena;
};

static const char *without_dots(const char *path, struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer plain = {0};
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 2 && text_starts_with(path, "..")) {
			const char *slash = strrchr(buffer_text(&plain), '/');
			plain.size = slash ? (size_t)(slash - plain.data) : 0;
		} else if (length != 1 || *path != '.') {
			buffer_add_char(&plain, '/');
			buffer_add(&plain, path, length);
		}
	}
	return arena_strdup(arena, buffer_text(&plain));
}

/* Where the file with that path is noted. It is valid until the next call. */
static struct known_file **slot_of(struct collector *collector, const char *path)
{
	uint32_t index = intern_add(&collector->paths, path, strlen(path));
	vec_extend_to(&collector->by_path, (size_t)index + 1);
	return &collector->by_path.items[index];
}

/* Frames can spell one file in several ways, and need each. Other files are kept once. */
static struct known_file *add_file(struct collector *collector, const char *path,
				   enum file_origin origin)
{
	struct known_file *file = *slot_of(collector, path);
	if (file && origin != FILE_SAMPLED)
		return file;
	struct arena *arena = &collector->finder.arena;
	const char *plain_path = without_dots(path, arena);
	file = *slot_of(collector, plain_path);
	if (!file || origin == FILE_SAMPLED) {
		file = ARENA_NEW(arena, struct known_file, 1);
		*file = (struct known_file){
			.wanted = {.evidence.path = arena_strdup(arena, path),
				   .plain_path = plain_path},
			.origin = origin,
			.is_own = !source_is_system(&collector->toolchain, path),
		};
		vec_push(&collector->files, file);
		if (!*slot_of(collector, plain_path))
			*slot_of(collector, plain_path) = file;
	}
	return *slot_of(collector, path) = file;
}

static void note_md5(struct known_file *file, const uint8_t *md5)
{
	if (!file || !md5)
		return;
	file->wanted.contested |= file->wanted.md5 && memcmp(file->wanted.md5, md5, MD5_SIZE) != 0;
	file->wanted.md5 = md5;
}

static bool seek(struct collector *collector, struct known_file *file, bool proved_only)
{
	if (file->sought || file->wanted.found_at)
		return file->wanted.found_at;
	file->sought = !proved_only;
	if (collector->unsampled_size > UNSAMPLED_LIMIT) {
		collector->past_limit += file->origin != FILE_INCLUDED;
		return false;
	}
	if (!source_find(&collector->finder, &file->wanted, proved_only))
		return false;
	struct buffer *text = &collector->finder.text;
	collector->unsampled_size += file->origin == FILE_SAMPLED ? 0 : text->size;
	if (collector->unsampled_size > UNSAMPLED_LIMIT) {
		collector->past_limit++;
		return true;
	}
	struct source_file source;
	source_file_init(collector->arena, file->wanted.evidence.path, text->data, text->size,
			 !collector->finder.search->hashes_only, &source);
	vec_push(&collector->kept, source);
	if (file->is_own) {
		const char *start =
			buffer_text(text) + byte_order_mark_size(text->data, text->size);
		file->includes =
			includes_of(file->wanted.found_at, start, &collector->finder.arena);
		vec_push(&collector->unfollowed, file);
	}
	return true;
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;
	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

/* Files near the top of the tree come first: they show where it starts before a namesake can. */
static int compare_files(const void *left_item, const void *right_item)
{
	const struct wanted_file *left = &(*(struct known_file *const *)left_item)->wanted;
	const struct wanted_file *right = &(*(struct known_file *const *)right_item)->wanted;
	int order = COMPARE(depth_of(left->plain_path), depth_of(right->plain_path));
	return order ? order : strcmp(left->evidence.path, right->evidence.path);
}

static void seek_sampled(struct collector *collector)
{
	AUTO_FREE source_evidence_vec all = module_source_evidence(collector->module);
	vec_for_each(evidence, &all)
		add_file(collector, evidence->path, FILE_SAMPLED)->wanted.evidence = *evidence;
	vec_sort(&collector->files, compare_files);
	vec_for_each(file, &collector->files)
		seek(collector, *file, true);
	vec_for_each(file, &collector->files)
		seek(collector, *file, false);
}

static void note_sampled_md5s(struct collector *collector)
{
	file_list_add(&collector->list, collector->binary, collector->module, UNITS_SAMPLED);
	vec_for_each(listed, &collector->list.files)
		note_md5(*slot_of(collector, listed->path), listed->md5);
	collector->has_md5s = true;
}

/* A file without samples is judged by the functions of the first unit that names it. */
static void complete_evidence(void *context, const struct wanted_file *wanted)
{
	struct collector *collector = context;
	if (!collector->has_md5s)
		note_sampled_md5s(collector);
	struct unit *unit = (*slot_of(collector, wanted->evidence.path))->unit;
	if (!unit || wanted->md5)
		return;
	AUTO_FREE definition_vec functions = file_list_take_functions(&collector->list, unit);
	vec_for_each(function, &functions) {
		struct known_file *file = *slot_of(collector, function->file->path);
		if (!file || !file->unit)
			continue;
		source_evidence_add_line(&file->wanted.evidence, function->line);
		vec_push(&file->wanted.evidence.landmarks,
			 (struct landmark){function->line, false, function->display});
	}
}

static size_t folder_length(const char *path)
{
	return (size_t)(path_base_name(path) - path);
}

static void add_listed_files(struct collector *collector)
{
	size_t of_sampled_units = collector->list.files.count;
	file_list_add(&collector->list, collector->binary, collector->module, UNITS_UNSAMPLED);
	/* Every Go program has the runtime, sampled or not. */
	vec_for_each(listed, &collector->list.files)
		if (text_ends_with(listed->path, "runtime/proc.go"))
			toolchain_learn(&collector->toolchain, "runtime.main", listed->path);
	vec_for_each(listed, &collector->list.files) {
		struct known_file *file = add_file(collector, listed->path, FILE_OF_OTHER_UNIT);
		if (file->origin == FILE_SAMPLED)
			continue;
		note_md5(file, listed->md5);
		file->unit = file->unit ? file->unit : listed->unit;
		if (listed < collector->list.files.items + of_sampled_units)
			file->origin = FILE_OF_SAMPLED_UNIT;
	}
	vec_sort(&collector->files, compare_files);
	vec_for_each(file, &collector->files) {
		const char *path = (*file)->wanted.evidence.path;
		intern_text(&collector->base_names, path_base_name(path));
		if ((*file)->is_own)
			intern_add(&collector->folders, path, folder_length(path));
	}
}

static bool seek_in(struct collector *collector, const char *folder, size_t length,
		    const char *name)
{
	AUTO_FREE char *joined = xasprintf("%.*s%s", (int)length, folder, name);
	const char *path =
		joined[0] == '/' ? without_dots(joined, &collector->finder.arena) : joined;
	struct known_file *file = add_file(collector, path, FILE_INCLUDED);
	return file->is_own && (seek(collector, file, false) || file->wanted.refused_at);
}

/* DWARF does not have the compiler's -I options. These are the likely ones. */
static void seek_in_likely_folders(struct collector *collector, const char *includer,
				   struct include include)
{
	const char *base_name = path_base_name(include.name);
	size_t sought = collector->sought_names.entries.count;
	if (intern_find(&collector->base_names, base_name, strlen(base_name)) != NO_INDEX ||
	    intern_add(&collector->sought_names, include.name, strlen(include.name)) < sought)
		return;
	bool found = false;
	vec_for_each(folder, &collector->folders.entries)
		if (include.kind == INCLUDE_QUOTED || strstr(folder->bytes, "include/"))
			found |= seek_in(collector, folder->bytes, folder->size, include.name);
	AUTO_FREE char *in_include = xasprintf("include/%s", include.name);
	for (size_t length = folder_length(includer); !found && length > 1; length--)
		if (includer[length - 1] == '/')
			found = seek_in(collector, includer, length, in_include) ||
				(include.kind == INCLUDE_QUOTED &&
				 seek_in(collector, includer, length, include.name));
}

static void follow_includes(struct collector *collector)
{
	for (size_t i = 0; i < collector->unfollowed.count; i++) {
		const struct known_file *file = collector->unfollowed.items[i];
		const char *path = file->wanted.evidence.path;
		vec_for_each(include, &file->includes) {
			bool is_beside =
				include->kind != INCLUDE_BRACKETS &&
				seek_in(collector, path, folder_length(path), include->name);
			if (!is_beside && include->kind != INCLUDE_BESIDE)
				seek_in_likely_folders(collector, path, *include);
		}
	}
	collector->unfollowed.count = 0;
}

static void seek_unsampled(struct collector *collector)
{
	add_listed_files(collector);
	for (enum file_origin origin = FILE_OF_SAMPLED_UNIT; origin <= FILE_OF_OTHER_UNIT;
	     origin++) {
		vec_for_each(file, &collector->files)
			if ((*file)->origin == origin && (*file)->is_own)
				seek(collector, *file, false);
		follow_includes(collector);
	}
}

enum omission { OMITTED_CHANGED, OMITTED_UNREADABLE, OMITTED_MISSING, OMISSION_KINDS };

/* The files that were left out for one kind of reason. */
struct omitted {
	const struct wanted_file *first; /* by path, with sampled ones before the others */
	size_t count;
};

static void warn_of(enum omission kind, struct omitted omitted, const char *binary,
		    struct warnings *warnings)
{
	const struct wanted_file *first = omitted.first;
	const char *path = first->refused_at ? first->refused_at : first->evidence.path;
	AUTO_FREE char *files = omitted.count > 1
					? xasprintf("%s (and %zu more)", path, omitted.count - 1)
					: xstrdup(path);
	if (kind == OMITTED_CHANGED) {
		warnings_add(
			warnings,
			"%s: changed since %s was built, so its text is not kept; pass the source "
			"of that build with --source",
			files, binary);
	} else if (kind == OMITTED_MISSING) {
		warnings_add(warnings,
			     "%s: not found, so its text is not kept; add its folder with --source",
			     files);
	} else if (first->refusal == EFBIG) {
		warnings_add(warnings,
			     "%s: larger than %d MiB, so its text is not kept; edits there are not "
			     "shown",
			     files, SOURCE_LIMIT >> 20);
	} else {
		CLEANUP(error_destroyp)
		struct error *error =
			error_os(first->refusal, files, "make it readable to have its text kept");
		warnings_add(warnings, "%s", error->message);
	}
}

static void warn(const struct collector *collector, const char *binary, bool found_own,
		 struct warnings *warnings)
{
	struct omitted omitted[OMISSION_KINDS] = {0};
	for (enum file_origin origin = FILE_SAMPLED; origin <= FILE_INCLUDED; origin++) {
		vec_for_each(item, &collector->files) {
			const struct wanted_file *file = &(*item)->wanted;
			/* Most libraries come without source, so only a gap in --source is worth a
			 * word. */
			bool is_missed = origin == FILE_SAMPLED && (*item)->is_own && found_own &&
					 collector->finder.search->dir_count;
			if ((*item)->origin != origin || file->found_at ||
			    (!file->refused_at && !is_missed))
				continue;
			struct omitted *kind = &omitted[!file->refused_at ? OMITTED_MISSING
							: file->refusal	  ? OMITTED_UNREADABLE
									  : OMITTED_CHANGED];
			kind->first = kind->count++ ? kind->first : file;
		}
	}
	for (enum omission kind = 0; kind < OMISSION_KINDS; kind++)
		if (omitted[kind].count)
			warn_of(kind, omitted[kind], binary, warnings);
	if (collector->past_limit)
		warnings_add(warnings,
			     "%s: its source files without samples exceed %d MiB, so %zu of them "
			     "are not "
			     "kept; edits there are not named as causes",
			     binary, UNSAMPLED_LIMIT >> 20, collector->past_limit);
}

static bool has_all_own(const struct collector *collector)
{
	vec_for_each(file, &collector->files)
		if ((*file)->is_own && !(*file)->wanted.found_at &&
		    ((*file)->origin != FILE_INCLUDED || (*file)->wanted.refused_at))
			return false;
	return !collector->past_limit;
}

static int compare_sources(const void *left, const void *right)
{
	return strcmp(((const struct source_file *)left)->path,
		      ((const struct source_file *)right)->path);
}

static void collector_free(struct collector *collector)
{
	vec_for_each(file, &collector->files) {
		source_evidence_free(&(*file)->wanted.evidence);
		vec_free(&(*file)->includes);
	}
	source_finder_free(&collector->finder);
	file_list_free(&collector->list);
	vec_free(&collector->files);
	intern_free(&collector->paths);
	vec_free(&collector->by_path);
	intern_free(&collector->base_names);
	intern_free(&collector->folders);
	intern_free(&collector->sought_names);
	vec_free(&collector->unfollowed);
	vec_free(&collector->kept);
}

void sources_collect(const struct source_search *search, const struct binary *binary,
		     struct arena *arena, struct warnings *warnings, struct module *module)
{
	const struct binary_info *info = binary_info(binary);
	CLEANUP(collector_free)
	struct collector collector = {
		.finder = {.search = search,
			   .built_at = info->modified_at,
			   .complete_evidence = complete_evidence,
			   .context = &collector},
		.binary = binary,
		.module = module,
		.toolchain = module_toolchain(module),
		.arena = arena,
	};
	seek_sampled(&collector);
	bool found_own = collector.unfollowed.count;
	if (found_own)
		seek_unsampled(&collector);
	warn(&collector, path_base_name(info->path), found_own, warnings);
	vec_sort(&collector.kept, compare_sources);
	module->sources = ARENA_COPY_VEC(arena, &collector.kept);
	module->source_count = collector.kept.count;
	module->has_all_sources = found_own && info->has_dwarf && has_all_own(&collector);
}
