/* The places to look, in order, and the proof that a file found there is the right one. */
#include "ingest/elf/finder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "ingest/elf/checksum.h"
#include "ingest/elf/kallsyms.h"

static const char *environment(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static void add_default_places(struct binary_finder *finder)
{
	const char *home = environment("HOME"), *cache = environment("XDG_CACHE_HOME");
	const char *debuginfod = environment("DEBUGINFOD_CACHE_PATH");
	/* Either option may name an unpacked `perf archive`. */
	vec_for_each(root, &finder->debug_roots)
		vec_push(&finder->perf_caches, *root);
	if (finder->search.symfs) {
		vec_push(&finder->perf_caches, finder->search.symfs);
		ADD_PATH(finder, &finder->perf_caches, "%s/.debug", finder->search.symfs);
		ADD_PATH(finder, &finder->debug_roots, "%s/usr/lib/debug", finder->search.symfs);
	}
	vec_push(&finder->debug_roots, "/usr/lib/debug");
	if (debuginfod)
		ADD_PATH(finder, &finder->debuginfod_caches, "%s", debuginfod);
	if (cache)
		ADD_PATH(finder, &finder->debuginfod_caches, "%s/debuginfod_client", cache);
	if (home) {
		ADD_PATH(finder, &finder->perf_caches, "%s/.debug", home);
		ADD_PATH(finder, &finder->debuginfod_caches, "%s/.cache/debuginfod_client", home);
		ADD_PATH(finder, &finder->debuginfod_caches, "%s/.debuginfod_client_cache", home);
	}
}

static struct error *check_directory(const char *path, const char *option)
{
	struct stat status;
	AUTO_FREE char *remedy = xasprintf("%s takes a directory", option);
	if (stat(path, &status) != 0)
		return error_os(errno, path, remedy);
	return S_ISDIR(status.st_mode) ? NULL : error_os(ENOTDIR, path, remedy);
}

static struct error *open_named(const char *path, const char *remedy, struct elf_file **ret)
{
	CLEANUP(error_destroyp) struct error *cause = elf_file_open(path, ret);
	if (cause)
		return error_new("%s: %s; %s", path, cause->message, remedy);
	return *ret ? NULL : error_os(ENOENT, path, remedy);
}

static struct error *add_given(struct binary_finder *finder, const char *path)
{
	static const char remedy[] = "--binary takes an executable or a library that was recorded";
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real)
		return error_os(errno, path, remedy);
	struct given_binary given = {
		.path = path,
		.real_name = arena_strdup(&finder->arena, path_base_name(real)),
		.is_jit_map = text_starts_with(path_base_name(path), "perf-") &&
			      text_ends_with(path, ".map"),
	};
	if (given.is_jit_map) {
		given.pid = (int32_t)strtol(path_base_name(path) + strlen("perf-"), NULL, 10);
	} else {
		CLEANUP(elf_file_closep) struct elf_file *file = NULL;
		TRY(open_named(path, remedy, &file));
		given.build_id = file->build_id;
		given.identity = (struct file_identity){.device = file->status.st_dev,
							.inode = file->status.st_ino};
		given.has_code = elf_file_has_code(file);
	}
	vec_push(&finder->given, given);
	return NULL;
}

struct error *binary_finder_create(const struct binary_search *search, struct binary_finder **ret)
{
	CLEANUP(binary_finder_destroyp) struct binary_finder *finder = xcalloc(1, sizeof *finder);
	if (search)
		finder->search = *search;
	search = &finder->search;
	for (size_t i = 0; i < search->binary_count; i++)
		TRY(add_given(finder, search->binaries[i]));
	for (size_t i = 0; i < search->debug_dir_count; i++) {
		TRY(check_directory(search->debug_dirs[i], "--debug-dir"));
		vec_push(&finder->debug_roots, search->debug_dirs[i]);
	}
	if (search->symfs)
		TRY(check_directory(search->symfs, "--symfs"));
	if (search->vmlinux) {
		CLEANUP(elf_file_closep) struct elf_file *file = NULL;
		TRY(open_named(search->vmlinux, "--vmlinux takes the uncompressed kernel", &file));
	}
	if (search->kallsyms)
		TRY(kallsyms_read(search->kallsyms, true, &finder->kallsyms));
	add_default_places(finder);
	*ret = STEAL(finder);
	return NULL;
}

void binary_finder_set_origin(struct binary_finder *finder, const char *host,
			      const char *kernel_release)
{
	struct utsname here;
	finder->recorded_here = uname(&here) == 0 && text_equal(here.nodename, host) &&
				text_equal(here.release, kernel_release);
}

void binary_finder_warn_unused(const struct binary_finder *finder, struct warnings *warnings)
{
	for (size_t i = 0; i < finder->given.count; i++) {
		const struct given_binary *given = &finder->given.items[i];
		if (!given->asked_for && given->is_jit_map)
			warnings_add(
				warnings,
				"%s: not used, as no sampled process has its number or, alone, its "
				"addresses; rename it for the pid that perf recorded",
				given->path);
		else if (!given->asked_for)
			warnings_add(
				warnings,
				"%s: not used, as no sampled file has its build id or, lacking "
				"one, its name; check that it is the build that was recorded",
				given->path);
	}
}

void binary_finder_destroy(struct binary_finder *finder)
{
	if (!finder)
		return;
	vec_free(&finder->given);
	vec_free(&finder->perf_caches);
	vec_free(&finder->debug_roots);
	vec_free(&finder->debuginfod_caches);
	kallsyms_destroy(finder->kallsyms);
	kallsyms_destroy(finder->own_kallsyms);
	arena_free(&finder->arena);
	free(finder);
}

/* Whether the id may have `size` bytes: old recordings pad it with zeros and do not say. */
static bool may_have_size(const struct build_id *id, size_t size)
{
	static const uint8_t zeros[BUILD_ID_MAX];
	return id->size && (size == id->size || size == 8 || size == 16 || size == BUILD_ID_MAX) &&
	       memcmp(id->bytes + size, zeros, BUILD_ID_MAX - size) == 0;
}

/* In hex, without its padding. */
static const char *id_text(struct binary_finder *finder, const struct build_id *id)
{
	size_t size = 1;
	while (size < BUILD_ID_MAX && !may_have_size(id, size))
		size++;
	return hex_text(&finder->arena, id->bytes, size);
}

void finder_add_cached(struct binary_finder *finder, const struct build_id *id, const char *leaf,
		       text_vec *paths)
{
	for (size_t size = 1; size <= BUILD_ID_MAX; size++) {
		if (!may_have_size(id, size))
			continue;
		const char *text = hex_text(&finder->arena, id->bytes, size);
		vec_for_each(cache, &finder->perf_caches)
			ADD_PATH(finder, paths, "%s/.build-id/%.2s/%s%s", *cache, text, text + 2,
				 leaf);
	}
}

void finder_add_cached_kallsyms(struct binary_finder *finder, const struct build_id *id,
				text_vec *paths)
{
	finder_add_cached(finder, id, "/kallsyms", paths);
	for (size_t i = 0; id->size && i < finder->perf_caches.count; i++)
		ADD_PATH(finder, paths, "%s/[kernel.kallsyms]/%s/kallsyms",
			 finder->perf_caches.items[i], id_text(finder, id));
}

void finder_add_jit_maps(struct binary_finder *finder, int32_t pid, text_vec *paths)
{
	const char *name = arena_printf(&finder->arena, "perf-%d.map", pid);
	vec_for_each(given, &finder->given) {
		if (given->is_jit_map && given->pid == pid) {
			given->asked_for = true;
			vec_push(paths, given->path);
		}
	}
	if (finder->search.symfs)
		ADD_PATH(finder, paths, "%s/tmp/%s", finder->search.symfs, name);
	ADD_PATH(finder, paths, "/tmp/%s", name);
}

bool given_binary_has_name(const struct given_binary *given, const char *name)
{
	return strcmp(path_base_name(given->path), name) == 0 ||
	       strcmp(given->real_name, name) == 0;
}

static void add_given_code(struct binary_finder *finder, const struct mapped_file *file,
			   text_vec *paths)
{
	/* Of several with the file's name, the one at its very path comes first. */
	vec_for_each(given, &finder->given) {
		AUTO_FREE char *real = realpath(given->path, NULL);
		if (given->has_code && text_equal(real, file->path))
			vec_push(paths, given->path);
	}
	vec_for_each(given, &finder->given) {
		bool same_id = build_ids_match(&given->build_id, &file->build_id);
		given->asked_for |= same_id;
		if (given->has_code &&
		    (same_id || given_binary_has_name(given, path_base_name(file->path))))
			vec_push(paths, given->path);
	}
}

static void mark_asked_for(struct binary_finder *finder, const char *path)
{
	vec_for_each(given, &finder->given)
		given->asked_for |= strcmp(given->path, path) == 0;
}

static void add_code_paths(struct binary_finder *finder, const struct mapped_file *file,
			   text_vec *paths)
{
	if (file->replaced) {
		vec_for_each(given, &finder->given)
			if (given->has_code && given->identity.device == file->identity.device &&
			    given->identity.inode == file->identity.inode)
				vec_push(paths, given->path);
		return;
	}
	bool has_path = file->path[0] != '[';
	if (file->kind == MAPPED_KERNEL && finder->search.vmlinux)
		vec_push(paths, finder->search.vmlinux);
	add_given_code(finder, file, paths);
	if (finder->search.symfs && has_path)
		ADD_PATH(finder, paths, "%s%s%s", finder->search.symfs,
			 file->path[0] == '/' ? "" : "/", file->path);
	finder_add_cached(finder, &file->build_id, file->kind == MAPPED_VDSO ? "/vdso" : "/elf",
			  paths);
	if (has_path)
		vec_push(paths, file->path);
	if (!file->build_id.size)
		return;
	const char *id = id_text(finder, &file->build_id);
	vec_for_each(cache, &finder->debuginfod_caches)
		ADD_PATH(finder, paths, "%s/%s/executable", *cache, id);
	/* Distributions file the unstripped kernel, vdso and modules among the debug files. */
	if (file->kind != MAPPED_FILE)
		vec_for_each(root, &finder->debug_roots)
			ADD_PATH(finder, paths, "%s/.build-id/%.2s/%s.debug", *root, id, id + 2);
}

static const char *remedy_for(const struct mapped_file *file)
{
	if (file->kind == MAPPED_KERNEL)
		return "pass that kernel's --kallsyms or --vmlinux";
	if (file->kind == MAPPED_KERNEL_MODULE)
		return "pass that kernel's --kallsyms";
	if (file->kind == MAPPED_VDSO)
		return "ingest on the machine that recorded it, with perf's ~/.debug in place";
	return "pass the recorded build with --binary or --symfs";
}

/* Leaves `*ret` NULL if there is no such file. */
static struct error *try_code(struct binary_finder *finder, const struct mapped_file *file,
			      const char *path, struct elf_file **ret)
{
	CLEANUP(elf_file_closep) struct elf_file *found = NULL;
	CLEANUP(error_destroyp)
	struct error *cause = elf_file_open_mapped(path, file->offset, &found);
	if (cause)
		return error_new("cannot use %s: %s; %s", path, cause->message, remedy_for(file));
	if (found && file->build_id.size && !build_ids_match(&found->build_id, &file->build_id))
		return error_new("the recording ran build id %s, but %s has %s; %s",
				 id_text(finder, &file->build_id), path,
				 found->build_id.size ? id_text(finder, &found->build_id) : "none",
				 remedy_for(file));
	if (found && !elf_file_has_code(found))
		return error_new("%s has debug information but no code; %s", path,
				 remedy_for(file));
	*ret = STEAL(found);
	return NULL;
}

static struct error *not_found(struct binary_finder *finder, const struct mapped_file *file)
{
	if (file->replaced)
		return error_new(
			"a later file of the same path took its place while it was recorded; "
			"record with --buildid-mmap, and pass each build with --binary");
	if (file->build_id.size)
		return error_new("found no file with its build id %s; %s",
				 id_text(finder, &file->build_id), remedy_for(file));
	if (file->kind == MAPPED_VDSO)
		return error_new("the recording has no build id for it; record with --buildid-all "
				 "and, if perf has that option, --no-buildid-mmap");
	if (file->kind != MAPPED_FILE)
		return error_new("no symbols for it were given; %s", remedy_for(file));
	return error_new("%s; %s", file->deleted ? "it was deleted while it ran" : "no such file",
			 remedy_for(file));
}

struct error *finder_find_code(struct binary_finder *finder, const struct mapped_file *file,
			       struct elf_file **ret)
{
	AUTO_FREE text_vec paths = {0};
	add_code_paths(finder, file, &paths);
	CLEANUP(error_destroyp) struct error *first = NULL;
	*ret = NULL;
	vec_for_each(path, &paths) {
		struct error *error = try_code(finder, file, *path, ret);
		if (*ret) {
			mark_asked_for(finder, *path);
			return NULL;
		}
		if (first)
			error_destroy(error);
		else
			first = error;
	}
	if (file->kind == MAPPED_VDSO) {
		CLEANUP(elf_file_closep) struct elf_file *own = elf_file_open_own_vdso();
		if (own && (file->build_id.size ? build_ids_match(&own->build_id, &file->build_id)
						: finder->recorded_here && !file->compat)) {
			*ret = STEAL(own);
			return NULL;
		}
	}
	if (!first)
		return not_found(finder, file);
	/* A --binary that the error names needs no second warning. */
	mark_asked_for(finder, paths.items[0]);
	return STEAL(first);
}
