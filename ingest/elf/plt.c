/*
 * Linkers lay out PLTs in many ways, and the order of the stubs need not be that of the
 * relocations. So each stub is decoded, and named by the relocation of the slot that it loads.
 */
#include "ingest/elf/plt.h"

#include <limits.h>
#include <string.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"

struct stub {
	uint64_t address, slot;
	uint32_t size;
	const char *name;
	uint64_t resolver;	 /* of an ifunc, else 0 */
	struct raw_symbol ifunc; /* its name is NULL until one is found */
};

typedef VEC(struct stub) stub_vec;

bool plt_is_section(const char *name)
{
	return strcmp(name, ".plt") == 0 || strcmp(name, ".iplt") == 0 ||
	       text_starts_with(name, ".plt.");
}

static bool accept(struct cursor *cur, const char *bytes)
{
	size_t size = strlen(bytes);
	return cur->left >= size && memcmp(cur->pos, bytes, size) == 0 && cursor_take(cur, size, 1);
}

/* What %ebx points to in i386 code, with every linker but mold. */
static uint64_t i386_got(const struct elf_file *file)
{
	const struct elf_section *dynamic = elf_file_section_of_type(file, SHT_DYNAMIC);
	struct cursor cur = dynamic ? cursor_over(dynamic->data.bytes, dynamic->data.size)
				    : cursor_over(NULL, 0);
	while (cur.left && !cur.overrun) {
		uint32_t tag = cursor_u32(&cur), value = cursor_u32(&cur);
		if (tag == DT_PLTGOT)
			return value;
	}
	const struct elf_section *got = elf_file_section(file, ".got.plt");
	got = got ? got : elf_file_section(file, ".got");
	return got ? got->header.sh_addr : 0;
}

/*
 * [endbr] [mov $index, %r11d or %ecx] [bnd] jmp *slot. With retpolines, lld loads the slot instead:
 * into %r11, or into %eax after a push. Returns its length, or 0.
 */
static size_t decode_x86(const struct elf_file *file, uint64_t got, struct code code,
			 uint64_t *slot)
{
	bool is_64 = file->header.e_machine == EM_X86_64;
	struct cursor cur = cursor_over(code.bytes, code.size);
	accept(&cur, is_64 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb");
	if (accept(&cur, is_64 ? "\x41\xbb" : "\xb9"))
		cursor_u32(&cur);
	accept(&cur, "\xf2");
	bool from_ebx = !is_64 && (accept(&cur, "\xff\xa3") || accept(&cur, "\x50\x8b\x83"));
	if (!from_ebx && !accept(&cur, "\xff\x25") &&
	    !accept(&cur, is_64 ? "\x4c\x8b\x1d" : "\x50\xa1"))
		return 0;
	uint32_t displacement = cursor_u32(&cur);
	size_t length = code.size - cur.left;
	*slot = is_64 ? code.address + length + (uint64_t)(int32_t)displacement
		      : (uint32_t)(displacement + (from_ebx ? got : 0));
	return cur.overrun ? 0 : length;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]. Returns its length, or 0. */
static size_t decode_arm64(struct code code, uint64_t *slot)
{
	struct cursor cur = cursor_over(code.bytes, code.size);
	accept(&cur, "\x5f\x24\x03\xd5");
	uint64_t page = (code.address + code.size - cur.left) & ~(uint64_t)0xfff;
	uint32_t adrp = cursor_u32(&cur), ldr = cursor_u32(&cur);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	*slot = page + (((pages ^ 0x100000) - 0x100000) << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
	return code.size - cur.left;
}

static void find_stubs(const struct elf_file *file, uint64_t got, struct code section,
		       stub_vec *stubs)
{
	bool is_arm64 = file->header.e_machine == EM_AARCH64;
	size_t step = is_arm64 ? 4 : 8;
	for (size_t at = 0; at < section.size;) {
		struct code rest = code_part(section, at, UINT64_MAX);
		bool is_retpoline = rest.bytes[0] == 0x4c || rest.bytes[0] == 0x50;
		size_t longest = is_arm64 ? 24 : is_retpoline ? 32 : 16;
		struct stub stub = {.address = rest.address,
				    .size = (uint32_t)MIN(rest.size, longest)};
		size_t length = is_arm64 ? decode_arm64(rest, &stub.slot)
					 : decode_x86(file, got, rest, &stub.slot);
		at += length ? (length + step - 1) / step * step : step;
		if (!length)
			continue;
		struct stub *last = stubs->count ? &stubs->items[stubs->count - 1] : NULL;
		if (last && stub.address - last->address < last->size)
			last->size = (uint32_t)(stub.address - last->address);
		vec_push(stubs, stub);
	}
}

static bool is_ifunc_relocation(const struct elf_file *file, uint64_t type)
{
	enum { AARCH64_IRELATIVE = 1032 }; /* musl's <elf.h> lacks it */
	return type == (file->header.e_machine == EM_X86_64 ? R_X86_64_IRELATIVE
			: file->header.e_machine == EM_386  ? R_386_IRELATIVE
							    : AARCH64_IRELATIVE);
}

static bool get_relocation(Elf_Data *entries, int index, GElf_Rela *ret)
{
	GElf_Rel plain;
	if (entries->d_type == ELF_T_RELA)
		return gelf_getrela(entries, index, ret);
	if (!gelf_getrel(entries, index, &plain))
		return false;
	*ret = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
	return true;
}

static void apply_relocations(const struct elf_file *file, const struct elf_section *section,
			      const struct map *by_slot, stub_vec *stubs)
{
	Elf_Data *entries = elf_file_entries(file, section);
	struct elf_symbols symbols =
		elf_file_symbols(file, elf_file_section_of_type(file, SHT_DYNSYM));
	GElf_Rela relocation;
	for (int i = 0; entries && i < INT_MAX && get_relocation(entries, i, &relocation); i++) {
		uint32_t index = map_get(by_slot, relocation.r_offset);
		if (index == NO_INDEX)
			continue;
		struct stub *stub = &stubs->items[index];
		GElf_Sym symbol;
		if (!is_ifunc_relocation(file, GELF_R_TYPE(relocation.r_info))) {
			stub->name =
				elf_symbols_get(&symbols, GELF_R_SYM(relocation.r_info), &symbol);
			continue;
		}
		stub->name = "ifunc";
		stub->resolver = entries->d_type == ELF_T_RELA
					 ? (uint64_t)relocation.r_addend
					 : code_number(elf_file_data_at(file, stub->slot), 0,
						       elf_file_word_size(file));
	}
}

/* The name that callers use: "strnlen", and not "__GI___strnlen" or "strnlen_resolver". */
static bool names_ifunc_better(const struct raw_symbol *left, const struct raw_symbol *right)
{
	if (left->is_ifunc != right->is_ifunc)
		return left->is_ifunc;
	int order = COMPARE(strspn(left->name, "_"), strspn(right->name, "_"));
	return order ? order < 0 : raw_symbol_precedes(left, right);
}

/* An ifunc's slot is filled by a resolver, whose address the ifunc's own symbol has. */
static void name_ifuncs(const struct symbol_facts *facts, stub_vec *stubs)
{
	CLEANUP(map_free) struct map by_resolver = {0};
	for (uint32_t i = 0; i < stubs->count; i++) {
		if (!stubs->items[i].resolver)
			continue;
		map_put(&by_resolver, stubs->items[i].resolver, i);
		map_put(&by_resolver, stubs->items[i].address, i);
	}
	for (size_t i = 0; i < facts->symbols.count; i++) {
		struct raw_symbol symbol = facts->symbols.items[i];
		uint32_t index = map_get(&by_resolver, symbol.address);
		if (index == NO_INDEX)
			continue;
		struct raw_symbol *best = &stubs->items[index].ifunc;
		symbol.is_ifunc |= symbol.address == stubs->items[index].address;
		if (!best->name || names_ifunc_better(&symbol, best))
			*best = symbol;
	}
	vec_for_each(stub, stubs) {
		uint32_t index = map_get(&by_resolver, stub->resolver);
		if (index == NO_INDEX)
			continue;
		const char *name =
			stub->ifunc.name ? stub->ifunc.name : stubs->items[index].ifunc.name;
		stub->name = name ? name : stub->name;
	}
}

/* Finds the stubs that have a relocation, if %ebx points to `got`. */
static stub_vec read_stubs(const struct elf_file *file, uint64_t got)
{
	AUTO_FREE stub_vec all = {0};
	for (size_t i = 0; i < file->sections.count; i++)
		if (plt_is_section(file->sections.items[i].name))
			find_stubs(file, got, file->sections.items[i].data, &all);
	CLEANUP(map_free) struct map by_slot = {0};
	for (uint32_t i = 0; i < all.count; i++)
		map_put(&by_slot, all.items[i].slot, i);
	for (size_t i = 0; all.count && i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;
		if (header->sh_flags & SHF_ALLOC &&
		    (header->sh_type == SHT_RELA || header->sh_type == SHT_REL))
			apply_relocations(file, &file->sections.items[i], &by_slot, &all);
	}
	stub_vec named = {0};
	vec_for_each(stub, &all) {
		const struct stub *relocated = &all.items[map_get(&by_slot, stub->slot)];
		stub->name = relocated->name;
		stub->resolver = relocated->resolver;
		if (stub->name)
			vec_push(&named, *stub);
	}
	return named;
}

void plt_add_stubs(const struct elf_file *file, struct arena *names, struct symbol_facts *facts)
{
	int machine = file->header.e_machine;
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return;
	AUTO_FREE stub_vec usual = read_stubs(file, machine == EM_386 ? i386_got(file) : 0);
	/* mold has %ebx point to .got. Only with the right base does every stub find its slot. */
	const struct elf_section *got = machine == EM_386 ? elf_file_section(file, ".got") : NULL;
	AUTO_FREE stub_vec molds = got ? read_stubs(file, got->header.sh_addr) : (stub_vec){0};
	stub_vec *stubs = molds.count > usual.count ? &molds : &usual;
	name_ifuncs(facts, stubs);
	vec_for_each(stub, stubs) {
		int length = (int)MIN(strcspn(stub->name, "@"), INT_MAX / 2);
		vec_push(&facts->symbols,
			 (struct raw_symbol){
				 .address = stub->address,
				 .name = arena_printf(names, "%.*s@plt", length, stub->name),
				 .size = stub->size,
				 .is_plt = true});
	}
}
