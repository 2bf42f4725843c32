/* Opens ELF files with libelf. */
#include "ingest/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "ingest/elf/archive.h"
#include "ingest/elf/binary.h"

struct code code_part(struct code whole, uint64_t offset, uint64_t size)
{
	if (offset >= whole.size)
		return (struct code){0};
	return (struct code){whole.bytes + offset, MIN(size, whole.size - offset),
			     whole.address + offset};
}

uint64_t code_number(struct code array, uint64_t index, size_t size)
{
	struct cursor cur = cursor_over(array.bytes, array.size);
	cursor_take(&cur, index, size);
	return cursor_number(&cur, size);
}

static struct code section_data(const struct elf_file *file, const GElf_Shdr *header)
{
	bool present = header->sh_type != SHT_NOBITS && header->sh_offset <= file->size &&
		       header->sh_size <= file->size - header->sh_offset;
	if (!present)
		return (struct code){.address = header->sh_addr};
	return (struct code){file->bytes + header->sh_offset, header->sh_size, header->sh_addr};
}

static void read_sections(struct elf_file *file)
{
	size_t count, names;
	if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		struct elf_section section = {0};
		if (!gelf_getshdr(elf_getscn(file->elf, i), &section.header))
			return;
		const char *name = elf_strptr(file->elf, names, section.header.sh_name);
		section.name = name ? name : "";
		section.data = section_data(file, &section.header);
		vec_push(&file->sections, section);
	}
}

static void read_build_id(struct elf_file *file)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (size <= 0)
		return;
	file->long_id = id;
	file->long_id_size = (size_t)size;
	file->build_id.size = (uint8_t)MIN(size, BUILD_ID_MAX);
	memcpy(file->build_id.bytes, id, file->build_id.size);
}

static struct error *read_headers(struct elf_file *file)
{
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header))
		return error_new("not an ELF file");
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("a big-endian ELF file");
	file->bytes = (const unsigned char *)elf_rawfile(file->elf, &file->size);
	if (!file->bytes)
		return error_new("%s", elf_errmsg(-1));
	uint64_t table_size = (uint64_t)file->header.e_shnum * file->header.e_shentsize;
	if (file->header.e_shoff > file->size || table_size > file->size - file->header.e_shoff)
		return error_new("an ELF file that is cut short");
	read_sections(file);
	read_build_id(file);
	return NULL;
}

static struct elf_file *create(const char *path)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = xcalloc(1, sizeof *file);
	file->path = xstrdup(path);
	return file;
}

/* Leaves `file->elf` NULL if there is no such file. */
static struct error *map_file(struct elf_file *file)
{
	/* Not kept: a recording of a whole system can have more binaries than a process has
	 * descriptors. */
	CLEANUP(close_fd) int fd = open_regular(file->path);
	if (fd < 0 || fstat(fd, &file->status) != 0) {
		if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)
			return NULL;
		return error_new("%s", errno == EINVAL ? "not a regular file" : strerror(errno));
	}
	const struct timespec *time = &file->status.st_mtim;
	if (__builtin_mul_overflow(time->tv_sec, 1000000000, &file->modified_at) ||
	    __builtin_add_overflow(file->modified_at, time->tv_nsec, &file->modified_at))
		file->modified_at = INT64_MAX;
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	elf_cntl(file->elf, ELF_C_FDDONE);
	return file->elf ? NULL : error_new("not an ELF file");
}

/* By its name, or if that is NULL, by the offset. */
static void enter_member(struct elf_file *file, const char *name, uint64_t offset)
{
	struct code archive = {0};
	archive.bytes = (const unsigned char *)elf_rawfile(file->elf, &archive.size);
	if (!archive.bytes)
		return;
	struct archive_member member =
		name ? archive_member_named(archive, name) : archive_member_at(archive, offset);
	if (!member.offset)
		return;
	file->archive = file->elf;
	file->elf = elf_memory((char *)archive.bytes + member.offset, archive.size - member.offset);
	file->member_name = xasprintf("%.*s", (int)member.name_length, member.name);
	file->member_offset = name ? 0 : member.offset;
}

struct error *elf_file_open_mapped(const char *path, uint64_t offset, struct elf_file **ret)
{
	*ret = NULL;
	CLEANUP(elf_file_closep) struct elf_file *file = create(path);
	TRY(map_file(file));
	char *separator = file->elf ? NULL : strstr(file->path, "!/");
	if (separator) {
		*separator = '\0';
		TRY(map_file(file));
	}
	if (!file->elf)
		return NULL;
	if (elf_kind(file->elf) != ELF_K_ELF)
		enter_member(file, separator ? separator + strlen("!/") : NULL, offset);
	TRY(read_headers(file));
	*ret = STEAL(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **ret)
{
	return elf_file_open_mapped(path, 0, ret);
}

struct error *elf_file_open_mini_debug_info(const struct elf_file *file, struct elf_file **ret)
{
	*ret = NULL;
	const struct elf_section *section = elf_file_section(file, ".gnu_debugdata");
	if (!section)
		return NULL;
	/* libdw undoes xz, but only for a file. */
	CLEANUP(close_fd) int fd = memfd_create("symbols", MFD_CLOEXEC);
	if (fd < 0 || !write_fully(fd, section->data.bytes, section->data.size))
		return error_new("%s", strerror(errno));
	CLEANUP(elf_file_closep) struct elf_file *inner = create(file->path);
	inner->elf = dwelf_elf_begin(fd);
	elf_cntl(inner->elf, ELF_C_FDDONE);
	TRY(read_headers(inner));
	*ret = STEAL(inner);
	return NULL;
}

bool elf_file_was_overwritten(const struct elf_file *file)
{
	struct stat now;
	return file && stat(file->path, &now) == 0 && now.st_dev == file->status.st_dev &&
	       now.st_ino == file->status.st_ino &&
	       (now.st_size != file->status.st_size ||
		memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}

struct elf_file *elf_file_open_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands it over as a number */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	/* The section headers come last. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	CLEANUP(elf_file_closep) struct elf_file *file = create("[vdso]");
	file->image = memcpy(xmalloc(size), header, size);
	file->elf = elf_memory(file->image, size);
	CLEANUP(error_destroyp) struct error *error = read_headers(file);
	return error ? NULL : STEAL(file);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	elf_end(file->archive);
	free(file->member_name);
	vec_free(&file->sections);
	free(file->image);
	free(file->path);
	free(file);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; file && i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		if (section->data.size && strcmp(section->name, name) == 0)
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; file && i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		if (section->data.size && section->header.sh_type == type)
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name)
{
	AUTO_FREE char *plain = xasprintf(".debug_%s", name);
	AUTO_FREE char *compressed = xasprintf(".zdebug_%s", name);
	const struct elf_section *section = elf_file_section(file, plain);
	return section ? section : elf_file_section(file, compressed);
}

struct code elf_file_data_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(section, &file->sections)
		if (section->header.sh_flags & SHF_ALLOC &&
		    address - section->data.address < section->data.size)
			return code_part(section->data, address - section->data.address,
					 UINT64_MAX);
	return (struct code){0};
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_debug_section(file, "info") && elf_file_debug_section(file, "line");
}

bool elf_file_has_code(const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		if (section->header.sh_flags & SHF_EXECINSTR && section->data.size)
			return true;
	}
	return !file->sections.count;
}

size_t elf_file_word_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

Elf_Data *elf_file_entries(const struct elf_file *file, const struct elf_section *section)
{
	return elf_getdata(elf_getscn(file->elf, (size_t)(section - file->sections.items)), NULL);
}

struct elf_symbols elf_file_symbols(const struct elf_file *file, const struct elf_section *table)
{
	if (!table || table->header.sh_link >= file->sections.count)
		return (struct elf_symbols){0};
	struct code strings = file->sections.items[table->header.sh_link].data;
	Elf_Data *entries = elf_file_entries(file, table);
	if (!entries || !strings.size || strings.bytes[strings.size - 1] != '\0')
		return (struct elf_symbols){0};
	size_t size = elf_file_word_size(file) == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
	return (struct elf_symbols){entries, MIN(entries->d_size / size, INT_MAX), strings};
}

const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *ret)
{
	if (index >= symbols->count || !gelf_getsym(symbols->entries, (int)index, ret) ||
	    ret->st_name >= symbols->strings.size || !symbols->strings.bytes[ret->st_name])
		return NULL;
	return (const char *)symbols->strings.bytes + ret->st_name;
}

bool build_ids_match(const struct build_id *left, const struct build_id *right)
{
	return left->size && right->size && memcmp(left->bytes, right->bytes, BUILD_ID_MAX) == 0;
}

bool elf_file_build_id(const char *path, struct build_id *ret)
{
	CLEANUP(elf_file_closep) struct elf_file *file = NULL;
	error_destroy(elf_file_open(path, &file));
	*ret = file ? file->build_id : (struct build_id){0};
	return ret->size != 0;
}
