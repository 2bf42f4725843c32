/* The places to look for separate debug files, and the proof that one found there is right. */
#include "ingest/elf/debug_files.h"

#include <libdeflate.h>
#include <string.h>

#include "base/cursor.h"
#include "base/text.h"
#include "ingest/elf/checksum.h"

static void add_by_id(struct binary_finder *finder, const unsigned char *bytes, size_t size,
		      text_vec *paths)
{
	if (!size)
		return;
	const char *id = hex_text(&finder->arena, bytes, size);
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
			text_vec *paths)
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
			    const char *recorded_path, const char *link, text_vec *paths)
{
	vec_for_each(given, &finder->given) {
		if (build_ids_match(&given->build_id, &code->build_id) ||
		    (link && !given->has_code && given_binary_has_name(given, link))) {
			given->asked_for = true;
			vec_push(paths, given->path);
		}
	}
	add_by_id(finder, code->long_id, code->long_id_size, paths);
	finder_add_cached(finder, &code->build_id, "/debug", paths);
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
	return link.name && libdeflate_crc32(0, debug->bytes, debug->size) == link.crc;
}

struct elf_file *finder_find_debug(struct binary_finder *finder, const struct elf_file *code,
				   const char *recorded_path, struct warnings *warnings)
{
	struct debug_link link = debug_link_of(code);
	AUTO_FREE text_vec paths = {0};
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
	if (symbols_only || elf_file_section_of_type(code, SHT_SYMTAB))
		return symbols_only;
	CLEANUP(error_destroyp)
	struct error *error = elf_file_open_mini_debug_info(code, &symbols_only);
	if (error)
		warnings_add(warnings,
			     "%s: the symbols in its .gnu_debugdata cannot be read (%s); pass the "
			     "folder of its debug file with --debug-dir",
			     code->path, error->message);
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
	AUTO_FREE text_vec paths = {0};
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

void finder_find_split_files(struct binary_finder *finder, const struct elf_file *code,
			     const char *recorded_path, struct debug_files *files)
{
	/* Every skeleton has addresses there, in all versions. */
	if (!elf_file_debug_section(files->main, "addr"))
		return;
	const char *binaries[] = {code->path, files->main->path, recorded_path};
	AUTO_FREE text_vec folders = {0};
	AUTO_FREE text_vec paths = {0};
	for (size_t i = 0; i < ARRAY_COUNT(binaries); i++) {
		const char *folder = directory_of(finder, binaries[i]);
		add_by_name(finder, folder,
			    arena_printf(&finder->arena, "%s.dwp", path_base_name(binaries[i])),
			    &paths);
		if (!i || strcmp(folder, folders.items[folders.count - 1]) != 0)
			vec_push(&folders, folder);
	}
	for (size_t i = 0; i < finder->search.debug_dir_count; i++)
		vec_push(&folders, finder->search.debug_dirs[i]);
	files->split_folders = ARENA_COPY_VEC(&finder->arena, &folders);
	files->split_folder_count = folders.count;
	files->symfs = finder->search.symfs;
	for (size_t i = 0; i < paths.count && !files->package; i++)
		error_destroy(elf_file_open(paths.items[i], &files->package));
}
