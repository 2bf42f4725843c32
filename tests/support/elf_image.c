/* What a loader and a test need of an ELF file. */
#include "tests/support/elf_image.h"

#include <gelf.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define PAGE_MASK UINT64_C(4095)

static void read_symbols(Elf *elf, Elf_Data *data, size_t strings, struct elf_image *image)
{
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);
		if (name && symbol.st_shndx != SHN_UNDEF &&
		    intern_add(&image->symbols, name, strlen(name)) == image->addresses.count)
			vec_push(&image->addresses, symbol.st_value);
	}
}

static void read_build_id(Elf_Data *data, struct build_id *id)
{
	GElf_Nhdr note;
	for (size_t at = 0, name, value; (at = gelf_getnote(data, at, &note, &name, &value));) {
		const char *bytes = data->d_buf;
		if (note.n_type == NT_GNU_BUILD_ID && text_equal(bytes + name, "GNU")) {
			id->size = (uint8_t)MIN(note.n_descsz, BUILD_ID_MAX);
			memcpy(id->bytes, bytes + value, id->size);
		}
	}
}

static void read_sections(Elf *elf, struct elf_image *image)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(elf, elf_getdata(section, NULL), header.sh_link, image);
		else if (header.sh_type == SHT_NOTE)
			read_build_id(elf_getdata(section, NULL), &image->build_id);
	}
}

static void read_segments(Elf *elf, struct elf_image *image)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		struct mapping code = {
			.start = segment.p_vaddr & ~PAGE_MASK,
			.end = (segment.p_vaddr + segment.p_memsz + PAGE_MASK) & ~PAGE_MASK,
			.offset = segment.p_offset & ~PAGE_MASK,
		};
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			vec_push(&image->code, code);
	}
}

bool elf_image_read(const char *path, struct elf_image *image)
{
	elf_version(EV_CURRENT);
	CLEANUP(close_fd) int fd = open_regular(path);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	bool is_elf = gelf_getehdr(elf, &header) != NULL;
	if (is_elf) {
		image->is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
		image->is_fixed = header.e_type == ET_EXEC;
		read_sections(elf, image);
		read_segments(elf, image);
	}
	elf_end(elf);
	return is_elf;
}

void elf_image_free(struct elf_image *image)
{
	vec_free(&image->code);
	intern_free(&image->symbols);
	vec_free(&image->addresses);
}
