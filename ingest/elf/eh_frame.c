/* Reads only the address ranges of .eh_frame. */
#include "ingest/elf/eh_frame.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/map.h"
#include "ingest/elf/plt.h"

static uint64_t read_encoded(struct cursor *cur, unsigned encoding, size_t word_size)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return cursor_number(cur, word_size);
	case DW_EH_PE_uleb128:
		return cursor_varint(cur);
	case DW_EH_PE_sleb128:
		return cursor_sleb128(cur);
	case DW_EH_PE_udata2:
		return cursor_u16(cur);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cur);
	case DW_EH_PE_udata4:
		return cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cur);
	default:
		cur->overrun = true;
		return 0;
	}
}

/* How the entries of a CIE write addresses, or NO_INDEX. `cie` is past its id. */
static uint32_t address_encoding(struct cursor cie, size_t word_size)
{
	uint8_t version = cursor_u8(&cie);
	const char *augmentation = cursor_string(&cie);
	if (augmentation[0] != 'z')
		return augmentation[0] ? NO_INDEX : DW_EH_PE_absptr;
	cursor_varint(&cie); /* code alignment */
	cursor_varint(&cie); /* data alignment */
	if (version == 1)    /* the return address's column */
		cursor_u8(&cie);
	else
		cursor_varint(&cie);
	cursor_varint(&cie); /* the size of what follows */
	for (const char *letter = augmentation + 1; *letter; letter++) {
		uint8_t encoding = strchr("RPL", *letter) ? cursor_u8(&cie) : 0;
		if (*letter == 'R')
			return cie.overrun ? NO_INDEX : encoding;
		if (*letter == 'P')
			read_encoded(&cie, encoding, word_size);
	}
	return DW_EH_PE_absptr;
}

static void drop_plts(const struct elf_file *file, extent_vec *extents)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		if (!plt_is_section(section->name))
			continue;
		size_t kept = 0;
		vec_for_each(extent, extents)
			if (extent->start - section->header.sh_addr >= section->header.sh_size)
				extents->items[kept++] = *extent;
		extents->count = kept;
	}
}

void eh_frame_add_extents(const struct elf_file *file, extent_vec *extents)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	if (!section)
		return;
	size_t word_size = elf_file_word_size(file);
	CLEANUP(map_free) struct map encodings = {0}; /* by the offset of the CIE */
	struct cursor cur = cursor_over(section->data.bytes, section->data.size);
	while (cur.left && !cur.overrun) {
		uint64_t offset = section->data.size - cur.left;
		uint32_t length = cursor_u32(&cur);
		struct cursor entry = cursor_over(cursor_take(&cur, length, 1), length);
		uint32_t back_to_cie = cursor_u32(&entry);
		uint32_t encoding = back_to_cie ? map_get(&encodings, offset + 4 - back_to_cie)
						: address_encoding(entry, word_size);
		if (entry.overrun || encoding == NO_INDEX)
			continue;
		if (!back_to_cie) {
			map_put(&encodings, offset, encoding);
			continue;
		}
		uint64_t start = read_encoded(&entry, encoding, word_size);
		uint64_t size = read_encoded(&entry, encoding, word_size);
		if ((encoding & 0xf0) == DW_EH_PE_pcrel)
			start += section->data.address + offset + 8;
		else if (encoding & 0xf0)
			continue;
		if (word_size == 4)
			start &= UINT32_MAX;
		if (!entry.overrun && start && start + size > start)
			vec_push(extents, (struct extent){start, start + size});
	}
	drop_plts(file, extents);
}
