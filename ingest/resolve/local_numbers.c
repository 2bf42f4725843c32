/* Counts the local symbols that have each function's name. */
#include "ingest/resolve/local_numbers.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "ingest/elf/debug_info.h"

struct local_symbol {
	uint64_t address, name_hash;
};

static int compare_addresses(const void *function, const void *address)
{
	return compare_u64(&((const struct function *)function)->address, address);
}

void local_numbers_assign(const struct binary *binary, struct function *functions, size_t count)
{
	const struct elf_file *file = binary_elf_file(binary);
	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);
	if (!table)
		return;
	struct elf_symbols symbols = elf_file_symbols(file, table);
	AUTO_FREE VEC(struct local_symbol) locals = {0};
	/* The local symbols come first. */
	for (size_t i = 0; i < MIN(symbols.count, table->header.sh_info); i++) {
		GElf_Sym symbol;
		const char *name = elf_symbols_get(&symbols, i, &symbol);
		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			vec_push(&locals, (struct local_symbol){symbol.st_value, hash_text(name)});
	}
	vec_sort_by_leading_key(&locals);
	CLEANUP(map_free) struct map seen = {0};
	map_reserve(&seen, locals.count);
	vec_for_each(local, &locals) {
		uint32_t number = ++map_claim(&seen, local->name_hash, 0)->value;
		size_t i = lower_bound(functions, count, sizeof *functions, &local->address,
				       compare_addresses);
		if (i < count && functions[i].address == local->address && functions[i].symbol &&
		    hash_text(function_link_name(&functions[i])) == local->name_hash)
			functions[i].local_number = number;
	}
}
