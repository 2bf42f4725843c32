/* Finds the source files that frames name, and keeps those that are the ones compiled. */
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "ingest/dwarf/lines.h"
#include "ingest/elf/checksum.h"
#include "model/source_check.h"

enum { SOURCE_LIMIT = 64 << 20 };

struct wanted_file {
	const char *path;
	char *plain_path; /* with each ".." taken out */
	const uint8_t *md5;
	bool contested; /* units disagree on its MD5, so that no text is right for all */
	VEC(struct landmark) landmarks;
	uint32_t highest_line;
	bool settled;
	const char *other_version; /* the first that was met */
};

/* Evidence that a --source folder stands for the first `length` bytes of `path`. */
struct root {
	const char *dir, *path;
	size_t length;
};

struct collector {
	const struct source_search *search;
	const struct binary_info *binary;
	struct arena *arena;
	struct intern paths;   /* its indices are those of `files` */
	struct map by_pointer; /* the same, without hashing the text again */
	VEC(struct wanted_file) files;
	VEC(struct root) roots;
	VEC(struct source_file) kept;
	struct buffer text; /* of the file last judged */
};

static char *without_dot_dots(const char *path)
{
	struct buffer plain = {0};
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 2 && text_starts_with(path, "..")) {
			const char *slash = strrchr(buffer_text(&plain), '/');
			plain.size = slash ? (size_t)(slash - plain.data) : 0;
		} else {
			buffer_add_char(&plain, '/');
			buffer_add(&plain, path, length);
		}
	}
	return buffer_steal(&plain);
}

static void note_frame(struct collector *collector, const struct frame *frame)
{
	uint32_t index = map_get(&collector->by_pointer, (uintptr_t)frame->file);
	if (index == NO_INDEX) {
		index = intern_add(&collector->paths, frame->file, strlen(frame->file));
		map_put(&collector->by_pointer, (uintptr_t)frame->file, index);
	}
	if (index == collector->files.count)
		vec_push(&collector->files,
			 (struct wanted_file){.path = frame->file,
					      .plain_path = without_dot_dots(frame->file)});
	struct wanted_file *file = &collector->files.items[index];
	file->highest_line = MAX(file->highest_line, frame->line);
	const struct landmark *last =
		file->landmarks.count ? &file->landmarks.items[file->landmarks.count - 1] : NULL;
	if (frame->first_line &&
	    !(last && last->line == frame->first_line && last->display == frame->display))
		vec_push(&file->landmarks, (struct landmark){frame->first_line, frame->display});
}

static void note_frames(struct collector *collector, const struct function *function)
{
	CLEANUP(map_free) struct map callers = {0};
	for (size_t i = 0; i < function->row_count; i++) {
		for (const struct frame *frame = function->rows[i].site;
		     frame && map_get(&callers, (uintptr_t)frame) == NO_INDEX;
		     frame = frame->caller) {
			if (frame != function->rows[i].site)
				map_put(&callers, (uintptr_t)frame, 0);
			note_frame(collector, frame);
		}
	}
}

static int compare_landmarks(const void *left_item, const void *right_item)
{
	const struct landmark *left = left_item, *right = right_item;
	if (left->line != right->line)
		return COMPARE(left->line, right->line);
	return left->display == right->display ? 0 : strcmp(left->display, right->display);
}

static void sort_landmarks(struct wanted_file *file)
{
	vec_sort(&file->landmarks, compare_landmarks);
	size_t kept = 0;
	vec_for_each(landmark, &file->landmarks)
		if (!kept || compare_landmarks(&file->landmarks.items[kept - 1], landmark))
			file->landmarks.items[kept++] = *landmark;
	file->landmarks.count = kept;
}

static void note_claim(struct collector *collector, const struct source_claim *claim)
{
	uint32_t index = intern_find(&collector->paths, claim->path, strlen(claim->path));
	if (index >= collector->files.count || !claim->has_md5)
		return;
	struct wanted_file *file = &collector->files.items[index];
	file->contested |= file->md5 && memcmp(file->md5, claim->md5, MD5_SIZE) != 0;
	file->md5 = claim->md5;
}

static bool load(struct collector *collector, const char *path)
{
	collector->text.size = 0;
	return file_read(path, SOURCE_LIMIT, &collector->text);
}

static enum source_fit judge(struct collector *collector, struct wanted_file *file)
{
	const char *text = buffer_text(&collector->text);
	if (file->md5 && !file->contested) {
		uint8_t md5[MD5_SIZE];
		checksum_md5(text, collector->text.size, md5);
		if (memcmp(md5, file->md5, MD5_SIZE) == 0)
			return FIT_CONFIRMED;
	}
	sort_landmarks(file);
	enum source_fit fit = source_fit(text, collector->text.size, file->landmarks.items,
					 file->landmarks.count, file->highest_line);
	if (!file->md5)
		return fit;
	return fit == FIT_UNRELATED || fit == FIT_UNTESTED ? FIT_UNRELATED : FIT_OTHER_VERSION;
}

static void keep(struct collector *collector, struct wanted_file *file)
{
	struct source_file source;
	source_file_init(collector->arena, file->path, collector->text.data, collector->text.size,
			 !collector->search->hashes_only, &source);
	vec_push(&collector->kept, source);
	file->settled = true;
}

static void reject(struct collector *collector, struct wanted_file *file, const char *path)
{
	if (!file->other_version)
		file->other_version = intern_text(&collector->paths, path);
}

/* The length of the shortest start of `path` that `dir` is known to stand for, or SIZE_MAX. */
static size_t known_root(const struct collector *collector, const char *dir, const char *path)
{
	size_t shortest = SIZE_MAX;
	for (size_t i = 0; i < collector->roots.count; i++) {
		const struct root *root = &collector->roots.items[i];
		if (root->dir == dir && strncmp(root->path, path, root->length + 1) == 0)
			shortest = MIN(shortest, root->length);
	}
	return shortest;
}

/* Tries `dir` in the place of the first `length` bytes of the file's path. */
static void try_source_dir(struct collector *collector, struct wanted_file *file, const char *dir,
			   size_t length, bool needs_proof)
{
	const char *suffix = file->plain_path + length;
	size_t root = known_root(collector, dir, file->plain_path);
	/* The tree has a place for this file, and this is not it: a namesake. */
	if (root < length && !file->md5)
		return;
	AUTO_FREE char *path = xasprintf("%s%s", dir, suffix);
	if (!load(collector, path))
		return;
	enum source_fit fit = judge(collector, file);
	bool well_placed = root == length || length == 0 || strchr(suffix + 1, '/');
	if (fit == FIT_CONFIRMED || (fit == FIT_UNTESTED && well_placed && !needs_proof))
		keep(collector, file);
	else if (!needs_proof &&
		 (fit == FIT_OTHER_VERSION || (fit == FIT_UNRELATED && root == length)))
		reject(collector, file, path);
	if (fit == FIT_CONFIRMED && root != length)
		vec_push(&collector->roots, (struct root){dir, file->plain_path, length});
}

static void try_source_dirs(struct collector *collector, struct wanted_file *file, bool needs_proof)
{
	const struct source_search *search = collector->search;
	for (const char *slash = strchr(file->plain_path, '/'); slash;
	     slash = strchr(slash + 1, '/'))
		for (size_t i = 0; i < search->dir_count && !file->settled; i++)
			try_source_dir(collector, file, search->dirs[i],
				       (size_t)(slash - file->plain_path), needs_proof);
}

static bool is_newer(const char *path, int64_t nanoseconds)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return true;
	int order = COMPARE(status.st_mtim.tv_sec, nanoseconds / 1000000000);
	return order ? order > 0 : status.st_mtim.tv_nsec > nanoseconds % 1000000000;
}

/* A relative path, as -fdebug-prefix-map leaves it, may well be that of another project's file. */
static void try_recorded_path(struct collector *collector, struct wanted_file *file)
{
	if (!load(collector, file->path))
		return;
	enum source_fit fit = judge(collector, file);
	if (file->path[0] != '/' && (fit == FIT_UNRELATED || fit == FIT_UNTESTED))
		return;
	if (fit >= FIT_UNTESTED &&
	    (file->md5 || !is_newer(file->path, collector->binary->modified_at)))
		keep(collector, file);
	else
		reject(collector, file, file->path);
}

static void warn(const struct collector *collector, struct warnings *warnings)
{
	const char *first = NULL;
	size_t count = 0;
	for (size_t i = 0; i < collector->files.count; i++) {
		const struct wanted_file *file = &collector->files.items[i];
		if (file->settled || !file->other_version)
			continue;
		count++;
		if (!first || strcmp(file->other_version, first) < 0)
			first = file->other_version;
	}
	if (!count)
		return;
	AUTO_FREE char *others = count > 1 ? xasprintf(" (and %zu more)", count - 1) : xstrdup("");
	warnings_add(warnings,
		     "%s%s: changed since %s was built, so its text is not kept; pass the source "
		     "of that build with --source",
		     first, others, path_base_name(collector->binary->path));
}

static int compare_sources(const void *left, const void *right)
{
	return strcmp(((const struct source_file *)left)->path,
		      ((const struct source_file *)right)->path);
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;
	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

/* Files near the top of the tree come first: they show where it starts before a namesake can. */
static int compare_wanted(const void *left_item, const void *right_item)
{
	const struct wanted_file *left = left_item, *right = right_item;
	int order = COMPARE(depth_of(left->plain_path), depth_of(right->plain_path));
	return order ? order : strcmp(left->path, right->path);
}

static void collector_free(struct collector *collector)
{
	vec_for_each(file, &collector->files) {
		free(file->plain_path);
		vec_free(&file->landmarks);
	}
	intern_free(&collector->paths);
	map_free(&collector->by_pointer);
	vec_free(&collector->files);
	vec_free(&collector->roots);
	vec_free(&collector->kept);
	buffer_free(&collector->text);
}

void sources_collect(const struct source_search *search, const struct binary *binary,
		     const struct source_claims *claims, struct arena *arena,
		     struct warnings *warnings, struct module *module)
{
	CLEANUP(collector_free)
	struct collector collector = {
		.search = search, .binary = binary_info(binary), .arena = arena};
	for (size_t i = 0; i < module->function_count; i++)
		note_frames(&collector, &module->functions[i]);
	for (size_t i = 0; i < claims->files.count; i++) {
		const struct source_claim *claim = &claims->files.items[i];
		note_claim(&collector, claim);
	}
	vec_sort(&collector.files, compare_wanted);
	vec_for_each(file, &collector.files)
		try_source_dirs(&collector, file, true);
	vec_for_each(file, &collector.files) {
		try_source_dirs(&collector, file, false);
		if (!file->settled)
			try_recorded_path(&collector, file);
	}
	warn(&collector, warnings);
	vec_sort(&collector.kept, compare_sources);
	module->sources = ARENA_COPY_VEC(arena, &collector.kept);
	module->source_count = collector.kept.count;
}
