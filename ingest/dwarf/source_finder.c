/* The rules are in docs/binaries.md, under "Source text". */
#include "ingest/dwarf/source_finder.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ingest/elf/checksum.h"

/* Evidence that a --source folder stands for the first `length` bytes of `path`. */
struct source_root {
	const char *dir, *path;
	size_t length;
};

static void refuse(struct source_finder *finder, struct wanted_file *file, const char *path,
		   int cause)
{
	if (file->refused_at)
		return;
	file->refused_at = arena_strdup(&finder->arena, path);
	file->refusal = cause;
}

static bool load(struct source_finder *finder, struct wanted_file *file, const char *path)
{
	finder->text.size = 0;
	if (file_read(path, SOURCE_LIMIT, &finder->text))
		return true;
	int cause = errno;
	struct stat status;
	/* Another user's closed folder does not show that the file is there. */
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		refuse(finder, file, path, cause);
	return false;
}

static enum source_fit check_text(struct source_finder *finder, struct wanted_file *file)
{
	const char *text = buffer_text(&finder->text);
	finder->complete_evidence(finder->context, file);
	if (file->md5 && !file->contested) {
		uint8_t md5[MD5_SIZE];
		checksum_md5(text, finder->text.size, md5);
		if (memcmp(md5, file->md5, MD5_SIZE) == 0)
			return FIT_CONFIRMED;
	}
	enum source_fit fit = source_fit(&file->evidence, text, finder->text.size);
	if (!file->md5)
		return fit;
	return fit == FIT_UNRELATED || fit == FIT_UNTESTED ? FIT_UNRELATED : FIT_OTHER_VERSION;
}

/* The length of the shortest start of `path` that `dir` is known to stand for, or SIZE_MAX. */
static size_t known_root(const struct source_finder *finder, const char *dir, const char *path)
{
	size_t shortest = SIZE_MAX;
	vec_for_each(root, &finder->roots)
		if (root->dir == dir && strncmp(root->path, path, root->length + 1) == 0)
			shortest = MIN(shortest, root->length);
	return shortest;
}

/* Tries `dir` in the place of the first `length` bytes of the file's path. */
static void try_source_dir(struct source_finder *finder, struct wanted_file *file, const char *dir,
			   size_t length, bool proved_only)
{
	const char *suffix = file->plain_path + length;
	size_t root = known_root(finder, dir, file->plain_path);
	/* The tree has a place for this file, and this is not it: a namesake. */
	if (root < length && !file->md5)
		return;
	AUTO_FREE char *path = xasprintf("%s%s", dir, suffix);
	if (!load(finder, file, path))
		return;
	enum source_fit fit = check_text(finder, file);
	bool well_placed = root == length || length == 0 || strchr(suffix + 1, '/');
	if (fit == FIT_CONFIRMED || (fit == FIT_UNTESTED && well_placed && !proved_only))
		file->found_at = arena_strdup(&finder->arena, path);
	else if (!proved_only &&
		 (fit == FIT_OTHER_VERSION || (fit == FIT_UNRELATED && root == length)))
		refuse(finder, file, path, 0);
	if (fit == FIT_CONFIRMED && root != length)
		vec_push(&finder->roots, (struct source_root){dir, file->plain_path, length});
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
static void try_recorded_path(struct source_finder *finder, struct wanted_file *file)
{
	const char *path = file->evidence.path;
	if (!load(finder, file, path))
		return;
	enum source_fit fit = check_text(finder, file);
	bool is_relative = path[0] != '/';
	if (is_relative && !finder->in_build_folder &&
	    (fit == FIT_UNRELATED || fit == FIT_UNTESTED))
		return;
	if (fit >= FIT_UNTESTED && (file->md5 || !is_newer(path, finder->built_at)))
		file->found_at = path;
	else
		refuse(finder, file, path, 0);
	finder->in_build_folder |= is_relative && file->found_at;
}

bool source_find(struct source_finder *finder, struct wanted_file *file, bool proved_only)
{
	const struct source_search *search = finder->search;
	for (const char *slash = strchr(file->plain_path, '/'); slash;
	     slash = strchr(slash + 1, '/'))
		for (size_t i = 0; i < search->dir_count && !file->found_at; i++)
			try_source_dir(finder, file, search->dirs[i],
				       (size_t)(slash - file->plain_path), proved_only);
	if (!file->found_at && !proved_only)
		try_recorded_path(finder, file);
	return file->found_at;
}

void source_finder_free(struct source_finder *finder)
{
	buffer_free(&finder->text);
	vec_free(&finder->roots);
	arena_free(&finder->arena);
}
