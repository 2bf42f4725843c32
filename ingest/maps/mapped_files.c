/* The files that a recording maps, and their build ids. */
#include "ingest/maps/mapped_files.h"

#include <string.h>

#include "base/text.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define DELETED_SUFFIX " (deleted)"

/* A mention with no padding and no pointer. In a key the path follows it. */
struct file_key {
	uint64_t load_address, offset;
	struct file_identity identity;
	int32_t pid;
	uint8_t kind, compat, replaced, unused[4];
	struct build_id build_id;
};

_Static_assert(sizeof(struct file_key) == 51 + sizeof(struct build_id), "a key has no padding");

static const char *const anonymous_prefixes[] = {
	"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap]", "[stack",
};

size_t length_before_deleted(const char *path)
{
	return strlen(path) - (text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
}

/* Such a file may hold several libraries. In any other, only the first that is mapped is found. */
static bool has_archive_name(const char *path)
{
	static const char *const endings[] = {".apk", ".zip", ".jar", ".aar",
					      ".par", ".pex", ".whl"};
	for (size_t i = 0; i < ARRAY_COUNT(endings); i++)
		if (text_ends_with(path, endings[i]))
			return true;
	return false;
}

static bool is_module_path(const char *path)
{
	const char *suffix = strstr(path_base_name(path), ".ko");
	return suffix && (!suffix[3] || suffix[3] == '.');
}

enum mapped_kind mapped_kind_of(const char *path, bool in_kernel, bool has_build_id)
{
	if (in_kernel) {
		bool bracketed = path[0] == '[' && !text_starts_with(path, "[kernel.kallsyms");
		return bracketed || is_module_path(path) ? MAPPED_KERNEL_MODULE : MAPPED_KERNEL;
	}
	if (strcmp(path, "[vdso]") == 0)
		return MAPPED_VDSO;
	for (size_t i = 0; i < ARRAY_COUNT(anonymous_prefixes); i++) {
		if (text_starts_with(path, anonymous_prefixes[i]))
			return MAPPED_ANONYMOUS;
	}
	/* Compilers that never make a page both writable and executable map a memfd twice. */
	bool compiled = text_starts_with(path, MEMFD_PREFIX) && !has_build_id;
	return compiled || !*path ? MAPPED_ANONYMOUS : MAPPED_FILE;
}

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
	static const uint8_t zeros[BUILD_ID_MAX];
	static const uint8_t padded_sizes[] = {0, 8, 16};
	struct build_id id = {.size = (uint8_t)MIN(size, BUILD_ID_MAX)};
	memcpy(id.bytes, bytes, id.size);
	for (size_t i = 0; i < ARRAY_COUNT(padded_sizes); i++) {
		uint8_t shorter = padded_sizes[i];
		if ((!shorter || id.size == BUILD_ID_MAX) &&
		    memcmp(id.bytes + shorter, zeros, BUILD_ID_MAX - shorter) == 0)
			id.size = shorter;
	}
	return id;
}

/* "/lib/modules/6.1/fs/foo-bar.ko.xz" is "[foo_bar]". */
static void add_module_name(struct buffer *name, const char *path)
{
	if (path[0] == '[') {
		buffer_add_text(name, path);
		return;
	}
	const char *base = path_base_name(path), *end = strstr(base, ".ko");
	buffer_add_char(name, '[');
	for (; *base && base != end; base++)
		buffer_add_char(name, (char)(*base == '-' ? '_' : *base));
	buffer_add_char(name, ']');
}

/* The table and the mappings may spell the kernel and its modules differently. */
static struct listed_build_id *listed_entry(struct mapped_files *files, enum mapped_kind kind,
					    const char *path)
{
	files->key.size = 0;
	if (kind == MAPPED_KERNEL_MODULE)
		add_module_name(&files->key, path);
	else
		buffer_add_text(&files->key, kind == MAPPED_KERNEL ? KERNEL_NAME : path);
	uint32_t index =
		intern_add(&files->listed_names, buffer_text(&files->key), files->key.size);
	vec_extend_to(&files->listed, index + 1);
	return &files->listed.items[index];
}

bool mapped_files_list_build_id(struct mapped_files *files, const char *path, bool in_kernel,
				const struct build_id *id)
{
	/* perf lists the vdso with the mode of the sample that hit it. */
	enum mapped_kind kind = text_starts_with(path, "[vdso")
					? MAPPED_VDSO
					: mapped_kind_of(path, in_kernel, true);
	struct listed_build_id *entry = listed_entry(files, kind, path);
	if (!id->size || memcmp(entry->id.bytes, id->bytes, BUILD_ID_MAX) == 0)
		return true;
	entry->disputed |= entry->id.size != 0;
	entry->id = *id;
	return !entry->used;
}

bool mapped_files_is_listed(const struct mapped_files *files, const char *path)
{
	uint32_t index = intern_find(&files->listed_names, path, strlen(path));
	return index != NO_INDEX && files->listed.items[index].id.size;
}

static uint32_t add_key(struct mapped_files *files, struct intern *table,
			const struct file_key *key, const char *path)
{
	files->key.size = 0;
	buffer_add(&files->key, key, sizeof *key);
	buffer_add_text(&files->key, path);
	return intern_add(table, files->key.data, files->key.size);
}

uint32_t mapped_files_mention(struct mapped_files *files, const struct file_mention *mention)
{
	struct file_key key = {
		.load_address = mention->load_address,
		.offset = mention->offset,
		.identity = mention->identity,
		.pid = mention->pid,
		.kind = (uint8_t)mention->kind,
		.compat = mention->compat,
		.build_id = mention->build_id,
	};
	/* One perf-PID.map describes all of a process's anonymous code. */
	const char *path = mention->kind == MAPPED_ANONYMOUS ? "//anon" : mention->path;
	uint32_t index = add_key(files, &files->mentions, &key, path);
	if (index == files->by_mention.count) {
		vec_push(&files->by_mention, NULL);
		files->mentioned_bytes += strlen(path);
	}
	return index;
}

static struct build_id listed_id(struct mapped_files *files, const struct file_key *key,
				 const char *path)
{
	struct listed_build_id *entry =
		key->compat ? listed_entry(files, key->kind, "[vdso32]") : NULL;
	if (!entry || !entry->id.size)
		entry = listed_entry(files, key->kind, path);
	entry->used = true;
	return entry->disputed ? (struct build_id){0} : entry->id;
}

static void name_file(struct mapped_files *files, struct mapped_file *file)
{
	switch (file->kind) {
	case MAPPED_KERNEL:
		file->name = KERNEL_NAME;
		file->reference_symbol = text_ends_with(file->path, "_stext") ? "_stext" : "_text";
		break;
	case MAPPED_KERNEL_MODULE:
		files->key.size = 0;
		add_module_name(&files->key, file->path);
		file->name = arena_strdup(&files->arena, buffer_text(&files->key));
		break;
	case MAPPED_ANONYMOUS:
		file->name = "[JIT]";
		break;
	case MAPPED_FILE:
	case MAPPED_VDSO:
		file->name = path_base_name(file->path);
		break;
	}
}

static const struct mapped_file *create_file(struct mapped_files *files, const struct file_key *key,
					     const char *path)
{
	size_t length = length_before_deleted(path);
	struct mapped_file *file = ARENA_NEW(&files->arena, struct mapped_file, 1);
	*file = (struct mapped_file){
		.index = (uint32_t)files->by_identity.count,
		.kind = key->kind,
		.path = arena_strndup(&files->arena, path, length),
		.deleted = path[length] != '\0',
		.replaced = key->replaced,
		.identity = key->identity,
		.offset = key->offset,
		.compat = key->compat,
		.build_id = key->build_id,
		.pid = key->pid,
		.load_address = key->load_address,
	};
	name_file(files, file);
	return file;
}

const struct mapped_file *mapped_files_get(struct mapped_files *files, uint32_t mention)
{
	if (files->by_mention.items[mention])
		return files->by_mention.items[mention];
	struct file_key key;
	const char *bytes = files->mentions.entries.items[mention].bytes,
		   *path = bytes + sizeof key;
	memcpy(&key, bytes, sizeof key);
	/* perf lists the id of the file that is at the path when the recording ends. */
	key.replaced = survey_is_replaced(files->survey, path, &key.identity);
	if (!key.replaced)
		key.identity = (struct file_identity){0};
	if (!key.build_id.size && key.kind != MAPPED_ANONYMOUS && !key.replaced)
		key.build_id = listed_id(files, &key, path);

	struct file_key distinct = key;
	distinct.offset = has_archive_name(path) ? key.offset : 0;
	uint32_t identity = add_key(files, &files->identities, &distinct, path);
	if (identity == files->by_identity.count)
		vec_push(&files->by_identity, create_file(files, &key, path));
	return files->by_mention.items[mention] = files->by_identity.items[identity];
}

void mapped_files_free(struct mapped_files *files)
{
	intern_free(&files->mentions);
	vec_free(&files->by_mention);
	intern_free(&files->identities);
	vec_free(&files->by_identity);
	intern_free(&files->listed_names);
	vec_free(&files->listed);
	buffer_free(&files->key);
	arena_free(&files->arena);
}
