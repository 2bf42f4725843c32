/* The places to look, in order, and the proof that a file found there is the right one. */
#include "ingest/finder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/text.h"
#include "ingest/checksum.h"
#include "ingest/kallsyms.h"

#define ADD_PATH(finder, paths, ...) vec_push(paths, arena_printf(&(finder)->arena, __VA_ARGS__))

static const char *environment(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static void add_default_places(struct binary_finder *finder)
{
	const char *home = environment("HOME"), *cache = environment("XDG_CACHE_HOME");
	const char *debuginfod = environment("DEBUGINFOD_CACHE_PATH");
	if (finder->search.symfs)
		ADD_PATH(finder, &finder->debug_roots, "%s/usr/lib/debug", finder->search.symfs);
	vec_push(&finder->debug_roots, "/usr/lib/debug");
	if (debuginfod)
		ADD_PATH(finder, &finder->debuginfod_caches, "%s", debuginfod);
	if (cache)
		ADD_PATH(finder, &finder->debuginfod_caches, "%s/debuginfod_client", cache);
	if (home) {
		finder->perf_cache = arena_printf(&finder->arena, "%s/.debug", home);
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
	if (!given.is_jit_map) {
		CLEANUP(elf_file_closep) struct elf_file *file = NULL;
		TRY(open_named(path, remedy, &file));
		given.build_id = file->build_id;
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
		TRY(kallsyms_read(search->kallsyms, &finder->kallsyms));
	add_default_places(finder);
	*ret = STEAL(finder);
	return NULL;
}

void binary_finder_warn_unused(const struct binary_finder *finder, struct warnings *warnings)
{
	for (size_t i = 0; i < finder->given.count; i++) {
		const struct given_binary *given = &finder->given.items[i];
		if (!given->asked_for)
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
	vec_free(&finder->debug_roots);
	vec_free(&finder->debuginfod_caches);
	kallsyms_destroy(finder->kallsyms);
	kallsyms_destroy(finder->own_kallsyms);
	arena_free(&finder->arena);
	free(finder);
}

static const char *hex(struct binary_finder *finder, const unsigned char *bytes, size_t size)
{
	char *text = arena_alloc(&finder->arena, size + 1, 2);
	for (size_t i = 0; i < 2 * size; i++)
		text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return text;
}

/* Whether the id may have `size` bytes: old recordings pad it with zeros and do not say. */
static bool may_have_size(const struct build_id *id, size_t size)
{
	static const uint8_t zeros[BUILD_ID_MAX];
	return id->size && (size == id->size || size == 8 || size == 16 || size == BUILD_ID_MAX) &&
	       memcmp(id->bytes + size, zeros, BUILD_ID_MAX - size) == 0;
}

const char *finder_id_text(struct binary_finder *finder, const struct build_id *id)
{
	size_t size = 1;
	while (size < BUILD_ID_MAX && !may_have_size(id, size))
		size++;
	return hex(finder, id->bytes, size);
}

static void add_id_spellings(struct binary_finder *finder, const struct build_id *id,
			     path_vec *spellings)
{
	for (size_t size = 1; size <= BUILD_ID_MAX; size++)
		if (may_have_size(id, size))
			vec_push(spellings, hex(finder, id->bytes, size));
}

static void add_cached(struct binary_finder *finder, const struct build_id *id, const char *leaf,
		       path_vec *paths)
{
	AUTO_FREE path_vec spellings = {0};
	if (finder->perf_cache)
		add_id_spellings(finder, id, &spellings);
	vec_for_each(text, &spellings)
		ADD_PATH(finder, paths, "%s/.build-id/%.2s/%s%s", finder->perf_cache, *text,
			 *text + 2, leaf);
}

void finder_add_cached_kallsyms(struct binary_finder *finder, const struct build_id *id,
				path_vec *paths)
{
	add_cached(finder, id, "/kallsyms", paths);
	if (finder->perf_cache && id->size)
		ADD_PATH(finder, paths, "%s/[kernel.kallsyms]/%s/kallsyms", finder->perf_cache,
			 finder_id_text(finder, id));
}

void finder_add_jit_maps(struct binary_finder *finder, int32_t pid, path_vec *paths)
{
	const char *name = arena_printf(&finder->arena, "perf-%d.map", pid);
	vec_for_each(given, &finder->given) {
		if (given->is_jit_map && strcmp(path_base_name(given->path), name) == 0) {
			given->asked_for = true;
			vec_push(paths, given->path);
		}
	}
	if (finder->search.symfs)
		ADD_PATH(finder, paths, "%s/tmp/%s", finder->search.symfs, name);
	ADD_PATH(finder, paths, "/tmp/%s", name);
}

static bool has_name(const struct given_binary *given, const char *name)
{
	return strcmp(path_base_name(given->path), name) == 0 ||
	       strcmp(given->real_name, name) == 0;
}

static void add_given_code(struct binary_finder *finder, const struct mapped_file *file,
			   path_vec *paths)
{
	/* Of several with the file's name, the one at its very path comes first. */
	vec_for_each(given, &finder->given) {
		AUTO_FREE char *real = realpath(given->path, NULL);
		if (given->has_code && text_equal(real, file->path)) {
			given->asked_for = true;
			vec_push(paths, given->path);
		}
	}
	size_t matches = paths->count;
	vec_for_each(given, &finder->given) {
		bool same_id = build_ids_match(&given->build_id, &file->build_id);
		if (given->has_code && (same_id || has_name(given, path_base_name(file->path)))) {
			given->asked_for |= same_id;
			matches += same_id;
			vec_push(paths, given->path);
		}
	}
	/* Without a build id only the first is tried; with one, a namesake explains a failure. */
	vec_for_each(given, &finder->given)
		if (!matches && paths->count && given->path == paths->items[0] &&
		    !file->build_id.size)
			given->asked_for = true;
}

static void add_code_paths(struct binary_finder *finder, const struct mapped_file *file,
			   path_vec *paths)
{
	bool has_path = file->path[0] != '[';
	if (file->kind == MAPPED_KERNEL && finder->search.vmlinux)
		vec_push(paths, finder->search.vmlinux);
	add_given_code(finder, file, paths);
	if (finder->search.symfs && has_path)
		ADD_PATH(finder, paths, "%s%s%s", finder->search.symfs,
			 file->path[0] == '/' ? "" : "/", file->path);
	add_cached(finder, &file->build_id, file->kind == MAPPED_VDSO ? "/vdso" : "/elf", paths);
	if (has_path)
		vec_push(paths, file->path);
	if (!file->build_id.size)
		return;
	const char *id = finder_id_text(finder, &file->build_id);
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
	CLEANUP(error_destroyp) struct error *cause = elf_file_open(path, &found);
	if (cause)
		return error_new("cannot use %s: %s; %s", path, cause->message, remedy_for(file));
	if (found && file->build_id.size && !build_ids_match(&found->build_id, &file->build_id))
		return error_new("the recording ran build id %s, but %s has %s; %s",
				 finder_id_text(finder, &file->build_id), path,
				 found->build_id.size ? finder_id_text(finder, &found->build_id)
						      : "none",
				 remedy_for(file));
	if (found && !elf_file_has_code(found))
		return error_new("%s has debug information but no code; %s", path,
				 remedy_for(file));
	*ret = STEAL(found);
	return NULL;
}

static struct error *not_found(struct binary_finder *finder, const struct mapped_file *file)
{
	if (file->build_id.size)
		return error_new("found no file with its build id %s; %s",
				 finder_id_text(finder, &file->build_id), remedy_for(file));
	if (file->kind == MAPPED_VDSO)
		return error_new("the recording has no build id for it; record with --buildid-all");
	if (file->kind != MAPPED_FILE)
		return error_new("no symbols for it were given; %s", remedy_for(file));
	return error_new("%s; %s", file->deleted ? "it was deleted while it ran" : "no such file",
			 remedy_for(file));
}

struct error *finder_find_code(struct binary_finder *finder, const struct mapped_file *file,
			       struct elf_file **ret)
{
	AUTO_FREE path_vec paths = {0};
	add_code_paths(finder, file, &paths);
	CLEANUP(error_destroyp) struct error *first = NULL;
	*ret = NULL;
	vec_for_each(path, &paths) {
		struct error *error = try_code(finder, file, *path, ret);
		if (*ret)
			return NULL;
		if (first)
			error_destroy(error);
		else
			first = error;
	}
	if (file->kind == MAPPED_VDSO) {
		CLEANUP(elf_file_closep) struct elf_file *own = elf_file_open_own_vdso();
		if (own && build_ids_match(&own->build_id, &file->build_id)) {
			*ret = STEAL(own);
			return NULL;
		}
	}
	/* A --binary that the error names needs no second warning. */
	vec_for_each(given, &finder->given)
		given->asked_for |= first && given->path == paths.items[0];
	return first ? STEAL(first) : not_found(finder, file);
}

static void add_by_id(struct binary_finder *finder, const unsigned char *bytes, size_t size,
		      path_vec *paths)
{
	if (!size)
		return;
	const char *id = hex(finder, bytes, size);
	vec_for_each(root, &finder->debug_roots)
		ADD_PATH(finder, paths, "%s/.build-id/%.2s/%s.debug", *root, id, id + 2);
	vec_for_each(cache, &finder->debuginfod_caches)
		ADD_PATH(finder, paths, "%s/%s/debuginfo", *cache, id);
}

static const char *directory_of(struct binary_finder *finder, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	path = real ? real : path;
	const char *slash = strrchr(path, '/');
	return slash ? arena_strndup(&finder->arena, path, (size_t)(slash - path)) : ".";
}

static void add_by_name(struct binary_finder *finder, const char *dir, const char *name,
			path_vec *paths)
{
	ADD_PATH(finder, paths, "%s/%s", dir, name);
	ADD_PATH(finder, paths, "%s/.debug/%s", dir, name);
	vec_for_each(root, &finder->debug_roots) {
		ADD_PATH(finder, paths, "%s%s/%s", *root, dir, name);
		ADD_PATH(finder, paths, "%s/%s", *root, name);
	}
}

struct debug_link {
	const char *name; /* NULL if there is none */
	uint32_t crc;
};

static struct debug_link debug_link_of(const struct elf_file *code)
{
	const struct elf_section *section = elf_file_section(code, ".gnu_debuglink");
	if (!section)
		return (struct debug_link){0};
	struct cursor cur = cursor_over(section->data.bytes, section->data.size);
	const char *name = cursor_string(&cur);
	cursor_take(&cur, 3 - strlen(name) % 4, 1);
	uint32_t crc = cursor_u32(&cur);
	return (struct debug_link){cur.overrun ? NULL : path_base_name(name), crc};
}

static void add_debug_paths(struct binary_finder *finder, const struct elf_file *code,
			    const char *recorded_path, const char *link, path_vec *paths)
{
	vec_for_each(given, &finder->given) {
		if (build_ids_match(&given->build_id, &code->build_id) ||
		    (link && !given->has_code && has_name(given, link))) {
			given->asked_for = true;
			vec_push(paths, given->path);
		}
	}
	add_by_id(finder, code->long_id, code->long_id_size, paths);
	add_cached(finder, &code->build_id, "/debug", paths);
	const char *name = path_base_name(recorded_path);
	const char *dirs[] = {directory_of(finder, code->path),
			      directory_of(finder, recorded_path)};
	for (size_t i = 0; i < (strcmp(dirs[0], dirs[1]) == 0 ? 1 : 2); i++) {
		if (link)
			add_by_name(finder, dirs[i], link, paths);
		if (!code->build_id.size)
			continue;
		add_by_name(finder, dirs[i], arena_printf(&finder->arena, "%s.debug", name), paths);
		add_by_name(finder, dirs[i], name, paths);
	}
}

static bool belongs_to(const struct elf_file *debug, const struct elf_file *code,
		       struct debug_link link)
{
	if (code->build_id.size && debug->build_id.size)
		return build_ids_match(&code->build_id, &debug->build_id);
	return link.name && checksum_crc32(debug->bytes, debug->size) == link.crc;
}

struct elf_file *finder_find_debug(struct binary_finder *finder, const struct elf_file *code,
				   const char *recorded_path, struct warnings *warnings)
{
	struct debug_link link = debug_link_of(code);
	AUTO_FREE path_vec paths = {0};
	add_debug_paths(finder, code, recorded_path, link.name, &paths);
	struct elf_file *symbols_only = NULL;
	const char *stale = NULL;
	vec_for_each(path, &paths) {
		CLEANUP(elf_file_closep) struct elf_file *debug = NULL;
		CLEANUP(error_destroyp) struct error *error = elf_file_open(*path, &debug);
		bool has_dwarf = elf_file_has_dwarf(debug);
		if (!error && !has_dwarf && !elf_file_section_of_type(debug, SHT_SYMTAB))
			continue;
		if (error || !belongs_to(debug, code, link)) {
			if (!stale && text_equal(path_base_name(*path), link.name))
				stale = *path;
		} else if (has_dwarf) {
			elf_file_close(symbols_only);
			return STEAL(debug);
		} else if (!symbols_only) {
			symbols_only = STEAL(debug);
		}
	}
	if (stale)
		warnings_add(warnings,
			     "%s: not the debug file of this build of %s, which so has no lines; "
			     "pass the folder of the right one with --debug-dir",
			     stale, code->path);
	return symbols_only;
}

/* What a file says of its supplement, or in DWARF 5 what a supplement says of itself. */
struct supplement_link {
	const char *path; /* NULL if there is none */
	const unsigned char *id;
	size_t id_size;
};

static struct supplement_link supplement_link_of(const struct elf_file *file)
{
	const struct elf_section *gnu = elf_file_section(file, ".gnu_debugaltlink");
	const struct elf_section *section = gnu ? gnu : elf_file_section(file, ".debug_sup");
	if (!section)
		return (struct supplement_link){0};
	struct cursor cur = cursor_over(section->data.bytes, section->data.size);
	cursor_take(&cur, gnu ? 0 : 3, 1); /* the version, and which of the two files this is */
	struct supplement_link link = {.path = cursor_string(&cur)};
	uint64_t size = gnu ? cur.left : cursor_varint(&cur);
	link.id = cursor_take(&cur, size, 1);
	link.id_size = link.id ? (size_t)size : 0;
	return link;
}

bool needs_supplement(const struct elf_file *debug)
{
	return supplement_link_of(debug).path;
}

struct elf_file *finder_find_supplement(struct binary_finder *finder, const struct elf_file *debug)
{
	static const char system_root[] = "/usr/lib/debug/";
	struct supplement_link link = supplement_link_of(debug);
	if (!link.id_size)
		return NULL;
	AUTO_FREE path_vec paths = {0};
	const char *dir = directory_of(finder, debug->path);
	add_by_id(finder, link.id, link.id_size, &paths);
	if (link.path[0] != '/')
		ADD_PATH(finder, &paths, "%s/%s", dir, link.path);
	else if (finder->search.symfs)
		ADD_PATH(finder, &paths, "%s%s", finder->search.symfs, link.path);
	vec_push(&paths, link.path);
	if (text_starts_with(link.path, system_root))
		vec_for_each(root, &finder->debug_roots)
			ADD_PATH(finder, &paths, "%s/%s", *root, link.path + strlen(system_root));
	add_by_name(finder, dir, path_base_name(link.path), &paths);
	vec_for_each(path, &paths) {
		CLEANUP(elf_file_closep) struct elf_file *found = NULL;
		error_destroy(elf_file_open(*path, &found));
		if (!found)
			continue;
		struct supplement_link own = supplement_link_of(found);
		if (!own.path)
			own = (struct supplement_link){"", found->long_id, found->long_id_size};
		if (!*own.path && own.id_size == link.id_size &&
		    memcmp(own.id, link.id, link.id_size) == 0)
			return STEAL(found);
	}
	return NULL;
}
