/* Reads dynamic symbols and relocations. */
#include "ingest/elf/linkage.h"

#include <limits.h>
#include <string.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/sort.h"
#include "ingest/elf/debug_info.h"

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strcspn(name, "@"));
}

/* A static program's ifuncs are only in its full symbol table. */
static void add_exports(const struct elf_file *file, uint32_t table, struct linkage *linkage)
{
	struct elf_symbols symbols = elf_file_symbols(file, elf_file_section_of_type(file, table));
	for (size_t i = 0; i < symbols.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbols_get(&symbols, i, &symbol);
		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		bool is_ifunc = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
		if (is_ifunc || (table == SHT_DYNSYM && GELF_ST_TYPE(symbol.st_info) == STT_FUNC))
			vec_push(&linkage->exports,
				 (struct exported_function){hash_name(name), symbol.st_value,
							    is_ifunc});
	}
}

static void add_slots(const struct elf_file *file, struct linkage *linkage)
{
	const struct elf_section *got = elf_file_section(file, ".got");
	const struct elf_section *relocations = elf_file_section(file, ".rela.dyn");
	Elf_Data *entries = got && relocations ? elf_file_entries(file, relocations) : NULL;
	struct elf_symbols symbols =
		elf_file_symbols(file, elf_file_section_of_type(file, SHT_DYNSYM));
	GElf_Rela relocation;
	for (int i = 0; entries && i < INT_MAX && gelf_getrela(entries, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		struct slot_value value = {.address = (uint64_t)relocation.r_addend};
		GElf_Sym symbol;
		if (relocation.r_offset - got->data.address >= got->data.size)
			continue;
		if (type == R_X86_64_GLOB_DAT)
			value.name =
				elf_symbols_get(&symbols, GELF_R_SYM(relocation.r_info), &symbol);
		else if (type != R_X86_64_RELATIVE)
			continue;
		map_put(&linkage->slot_index, relocation.r_offset, (uint32_t)linkage->slots.count);
		vec_push(&linkage->slots, value);
	}
}

void linkage_read(const struct binary *binary, struct linkage *ret)
{
	const struct elf_file *file = binary_elf_file(binary);
	if (!file)
		return;
	add_exports(file, SHT_DYNSYM, ret);
	if (!elf_file_section(file, ".interp"))
		add_exports(file, SHT_SYMTAB, ret);
	vec_sort_by_leading_key(&ret->exports);
	/* Only there do compilers call through the GOT in one instruction. */
	if (binary_info(binary)->isa == ISA_X86_64)
		add_slots(file, ret);
}

void linkage_free(struct linkage *linkage)
{
	vec_free(&linkage->exports);
	vec_free(&linkage->slots);
	map_free(&linkage->slot_index);
}

static struct cursor code_from(const struct binary *binary, uint64_t address)
{
	struct code code = binary_code(binary, address);
	size_t offset = (size_t)(address - code.address);
	return code.size ? cursor_over(code.bytes + offset, code.size - offset)
			 : cursor_over(NULL, 0);
}

/* The operand of an x86-64 instruction whose ModRM byte is at `address`, if it is %rip-relative. */
static uint64_t relative_operand(const struct binary *binary, uint64_t address)
{
	struct cursor cur = code_from(binary, address);
	bool is_relative = (cursor_u8(&cur) & 0xc7) == 0x05;
	return is_relative ? address + 5 + (uint64_t)(int32_t)cursor_u32(&cur) : 0;
}

const struct slot_value *linkage_slot_used(const struct linkage *linkage,
					   const struct binary *binary, uint64_t address,
					   size_t size)
{
	uint32_t index =
		size == 6 ? map_get(&linkage->slot_index, relative_operand(binary, address + 1))
			  : NO_INDEX;
	return index == NO_INDEX ? NULL : &linkage->slots.items[index];
}

/* The address that arm64's "adrp x, page", with a later "add y, x, offset", leaves in y. */
static uint64_t arm64_address_taken(struct cursor cur, uint64_t address)
{
	enum { FURTHEST_ADD = 12 };
	uint32_t adrp = cursor_u32(&cur);
	if ((adrp & 0x9f000000) != 0x90000000)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	uint64_t page = (address & ~(uint64_t)0xfff) + (((pages ^ 0x100000) - 0x100000) << 12);
	for (size_t i = 0; i < FURTHEST_ADD; i++) {
		uint32_t add = cursor_u32(&cur);
		if ((add & 0xffc003e0) == (0x91000000 | (adrp & 31) << 5))
			return page + (add >> 10 & 0xfff);
	}
	return 0;
}

/* A resolver returns one of the functions whose addresses it takes. */
static void add_implementations(const struct binary *binary, uint64_t resolver,
				address_vec *addresses)
{
	enum { X86_LEA = 0x8d };
	const struct symbol *symbol = binary_symbol_at(binary, resolver);
	bool is_arm64 = binary_info(binary)->isa == ISA_ARM64;
	for (uint64_t at = resolver; symbol && at - symbol->address < symbol->size;
	     at += is_arm64 ? 4 : 1) {
		struct cursor cur = code_from(binary, at);
		uint64_t taken = is_arm64		      ? arm64_address_taken(cur, at)
				 : cursor_u8(&cur) == X86_LEA ? relative_operand(binary, at + 1)
							      : 0;
		const struct symbol *target = taken ? binary_symbol_at(binary, taken) : NULL;
		if (target && target->address == taken)
			vec_push(addresses, taken);
	}
}

void linkage_find(const struct linkage *linkage, const struct binary *binary, const char *name,
		  address_vec *addresses)
{
	const struct exported_function *exports = linkage->exports.items;
	size_t count = linkage->exports.count;
	uint64_t hash = hash_name(name);
	for (size_t i = lower_bound(exports, count, sizeof *exports, &hash, compare_u64);
	     i < count && exports[i].name_hash == hash; i++) {
		if (exports[i].is_ifunc)
			add_implementations(binary, exports[i].address, addresses);
		else
			vec_push(addresses, exports[i].address);
	}
}
