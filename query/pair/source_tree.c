/* A file is sought by the end of its recorded path, and judged as ingest would judge it. */
#include "query/pair/source_tree.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "model/source_check.h"

enum { SOURCE_SIZE_LIMIT = 256 << 20 };

static const char *const option_of_side[SIDE_COUNT] = {"--before", "--after"};

/* Reads the file under `dir` that shares the longest end with `path`. Returns its path, or NULL. */
static char *read_from_tree(const char *dir, const char *path, struct buffer *contents)
{
	for (const char *rest = path; rest; rest = strchr(rest, '/')) {
		rest += strspn(rest, "/");
		if (text_starts_with(rest, "../") || strstr(rest, "/../"))
			continue;
		AUTO_FREE char *candidate = xasprintf("%s/%s", dir, rest);
		contents->size = 0;
		if (file_read(candidate, SOURCE_SIZE_LIMIT, contents))
			return STEAL(candidate);
	}
	return NULL;
}

/* Returns how many files were found, fitting or not. */
static size_t read_files(struct module_pair *pair, enum side side, const char *dir,
			 struct warnings *warnings)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	AUTO_FREE char *first_misfit = NULL;
	size_t found = 0, misfits = 0;
	struct source_index *index = &pair->indexes[side];
	CLEANUP(source_evidence_vec_free)
	source_evidence_vec evidence = module_source_evidence(index->module);
	AUTO_FREE struct source_evidence **evidence_of =
		xcalloc(index->files.count, sizeof *evidence_of);
	vec_for_each(each, &evidence) {
		uint32_t file = intern_find(&index->paths, each->path, strlen(each->path));
		if (file != NO_INDEX)
			evidence_of[file] = each;
	}
	for (uint32_t i = 0; i < index->files.count; i++) {
		struct compared_file *file = &index->files.items[i];
		AUTO_FREE char *path = read_from_tree(dir, file->path, &contents);
		if (!path)
			continue;
		found++;
		struct source_file *source = ARENA_NEW(&pair->arena, struct source_file, 1);
		source_file_init(&pair->arena, file->path, buffer_text(&contents), contents.size,
				 true, source);
		if (!evidence_of[i] ||
		    (file->source && source_lines_are_equal(file->source, source)) ||
		    source_fit(evidence_of[i], source->text, source->text_size) >= FIT_UNTESTED) {
			file->source = source;
			pair->has_tree = true;
		} else if (!misfits++) {
			first_misfit = STEAL(path);
		}
	}
	if (misfits) {
		AUTO_FREE char *more =
			xasprintf(" (nor %s %zu more)", misfits > 2 ? "are" : "is", misfits - 1);
		warnings_add(warnings,
			     "%s: not the version that %s was built from%s, so it is not used; "
			     "give %s that build's tree",
			     first_misfit, pair->modules[side]->name, misfits > 1 ? more : "",
			     option_of_side[side]);
	}
	return found;
}

struct error *source_tree_read(struct module_pairs *pairs, enum side side, const char *dir,
			       const char *tag, struct warnings *warnings)
{
	DIR *handle = opendir(dir);
	if (!handle) {
		int number = errno;
		AUTO_FREE char *remedy =
			xasprintf("give %s the top of a source tree", option_of_side[side]);
		return error_os(number, dir, remedy);
	}
	closedir(handle);
	size_t found = 0;
	vec_for_each(pair, &pairs->all) {
		assert(!pair->is_open);
		module_pair_index(pair);
		found += read_files(pair, side, dir, warnings);
	}
	if (!found)
		warnings_add(warnings,
			     "%s: has none of the source files of %s; give %s the top of its tree, "
			     "and build with -g",
			     dir, tag, option_of_side[side]);
	return NULL;
}
