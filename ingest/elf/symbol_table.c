/* Chooses among aliases, settles overlaps, and fills what is left with nameless pieces. */
#include "ingest/elf/symbol_table.h"

#include <errno.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/text.h"
#include "ingest/elf/plt.h"
#include "model/symbol.h"

void symbol_facts_free(struct symbol_facts *facts)
{
	vec_free(&facts->symbols);
	vec_free(&facts->frames);
	vec_free(&facts->code);
	vec_free(&facts->barriers);
}

struct error *symbol_list_error(const char *path, const char *remedy)
{
	if (errno != EFBIG)
		return error_os(errno, path, remedy);
	return error_new("%s: larger than the limit of %d GiB for a list of symbols; %s", path,
			 SYMBOL_LIST_LIMIT >> 30, remedy);
}

static bool names_code(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info), visibility = GELF_ST_VISIBILITY(symbol->st_other);
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;
	/* Arm's mapping symbols, local labels and annobin's markers name nothing. */
	return name[0] != '$' && !text_starts_with(name, ".L") &&
	       (symbol->st_size || (visibility != STV_HIDDEN && visibility != STV_INTERNAL));
}

static enum binding binding_of(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	return binding == STB_GLOBAL ? BINDING_GLOBAL
	       : binding == STB_WEAK ? BINDING_WEAK
				     : BINDING_LOCAL;
}

static bool holds_functions(const struct elf_file *file, const struct elf_section *section)
{
	/* The sections of a kernel module all start at 0, and only .text is known to stay there. */
	if (file->header.e_type == ET_REL)
		return strcmp(section->name, ".text") == 0;
	/* lld moves an ifunc's symbol to its stub in .iplt if its address is taken. */
	return section->header.sh_flags & SHF_EXECINSTR &&
	       (!plt_is_section(section->name) || strcmp(section->name, ".iplt") == 0);
}

void symbol_facts_add_elf(struct symbol_facts *facts, const struct elf_file *file,
			  const struct elf_section *table)
{
	if (!table)
		return;
	AUTO_FREE bool *wanted = xcalloc(file->sections.count, sizeof *wanted);
	for (size_t i = 1; i < MIN(file->sections.count, SHN_LORESERVE); i++)
		wanted[i] = holds_functions(file, &file->sections.items[i]);
	uint64_t thumb_bit = file->header.e_machine == EM_ARM;
	struct elf_symbols symbols = elf_file_symbols(file, table);
	uint32_t unit = 1;
	for (size_t i = 1; i < symbols.count; i++) {
		GElf_Sym symbol = {0};
		const char *name = elf_symbols_get(&symbols, i, &symbol);
		int type = GELF_ST_TYPE(symbol.st_info);
		unit += type == STT_FILE;
		if (!name || symbol.st_shndx >= file->sections.count || !wanted[symbol.st_shndx] ||
		    !names_code(&symbol, name))
			continue;
		const GElf_Shdr *section = &file->sections.items[symbol.st_shndx].header;
		uint64_t address = symbol.st_value & ~thumb_bit;
		uint64_t offset = address - section->sh_addr;
		if (offset >= section->sh_size || address == UINT64_MAX)
			continue;
		bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		uint64_t size = MIN(symbol.st_size, section->sh_size - offset);
		size = MIN(size, UINT64_MAX - address);
		vec_push(&facts->symbols,
			 (struct raw_symbol){.address = address,
					     .name = name,
					     .size = (uint32_t)MIN(size, UINT32_MAX),
					     .unit = local ? unit : 0,
					     .binding = binding_of(&symbol),
					     .is_label = local && type == STT_NOTYPE && !size,
					     .is_ifunc = type == STT_GNU_IFUNC});
	}
}

bool raw_symbol_precedes(const struct raw_symbol *left, const struct raw_symbol *right)
{
	if (!left->size != !right->size)
		return left->size != 0;
	if (left->binding != right->binding)
		return left->binding < right->binding;
	/* gcc adds these aliases for its own use. */
	bool left_helper = text_ends_with(left->name, ".localalias");
	if (left_helper != text_ends_with(right->name, ".localalias"))
		return !left_helper;
	int order = COMPARE(strspn(left->name, "_"), strspn(right->name, "_"));
	if (!order)
		order = COMPARE(strlen(right->name), strlen(left->name));
	if (!order)
		order = strcmp(left->name, right->name);
	return order ? order < 0 : left->size > right->size;
}

/* Leaves one symbol for each address, in address order. */
static void choose_aliases(struct symbol_facts *facts)
{
	vec_sort_by_leading_key(&facts->symbols);
	size_t kept = 0;
	struct raw_symbol *symbols = facts->symbols.items;
	for (size_t i = 0; i < facts->symbols.count; i++) {
		if (!kept || symbols[kept - 1].address != symbols[i].address)
			symbols[kept++] = symbols[i];
		else if (raw_symbol_precedes(&symbols[i], &symbols[kept - 1]))
			symbols[kept - 1] = symbols[i];
	}
	facts->symbols.count = kept;
}

static uint64_t barrier_after(const struct symbol_facts *facts, uint64_t address)
{
	uint64_t after = address + 1;
	size_t at = lower_bound(facts->barriers.items, facts->barriers.count, sizeof(uint64_t),
				&after, compare_u64);
	return at < facts->barriers.count ? facts->barriers.items[at] : UINT64_MAX;
}

/* Where a symbol without a size ends, if no other symbol comes first. */
static uint64_t implied_end(const struct symbol_facts *facts, uint64_t address)
{
	uint64_t end = barrier_after(facts, address);
	size_t at = lower_bound(facts->frames.items, facts->frames.count, sizeof(struct extent),
				&address, compare_u64);
	if (at == facts->frames.count)
		return end;
	const struct extent *frame = &facts->frames.items[at];
	return MIN(end, frame->start == address ? frame->end : frame->start);
}

/* A symbol without a size is dropped inside a sized one, and otherwise runs up to the next. */
static void settle_sizes(struct symbol_facts *facts)
{
	struct raw_symbol *symbols = facts->symbols.items;
	size_t kept = 0;
	uint64_t covered = 0;
	for (size_t i = 0; i < facts->symbols.count; i++) {
		struct raw_symbol symbol = symbols[i];
		if (!symbol.size && symbol.address < covered)
			continue;
		if (!symbol.size) {
			uint64_t end = implied_end(facts, symbol.address);
			if (i + 1 < facts->symbols.count)
				end = MIN(end, symbols[i + 1].address);
			symbol.size = (uint32_t)MIN(end - symbol.address, UINT32_MAX);
		}
		covered = MAX(covered, symbol.address + symbol.size);
		symbols[kept++] = symbol;
	}
	facts->symbols.count = kept;
}

/* Cold parts and the like, and the functions that they were split from. */
struct cold_parts {
	struct map
		by_name; /* of the function, alone or with the unit; gives an index in `owners` */
	VEC(uint64_t) owners;
};

static void cold_parts_free(struct cold_parts *parts)
{
	map_free(&parts->by_name);
	vec_free(&parts->owners);
}

/* Static functions share names, so an owner in the same object file comes first. */
static void find_owners(const struct symbol_facts *facts, struct cold_parts *parts)
{
	for (size_t i = 0; i < facts->symbols.count; i++) {
		const struct raw_symbol *symbol = &facts->symbols.items[i];
		size_t length = symbol_owner_length(symbol->name);
		if (!length)
			continue;
		uint64_t name = hash_bytes(symbol->name, length);
		map_put(&parts->by_name, name, (uint32_t)parts->owners.count);
		map_put(&parts->by_name, name + symbol->unit + 1,
			(uint32_t)parts->owners.count + 1);
		vec_extend_to(&parts->owners, parts->owners.count + 2);
	}
	if (!parts->owners.count)
		return;
	for (size_t i = 0; i < facts->symbols.count; i++) {
		const struct raw_symbol *symbol = &facts->symbols.items[i];
		uint64_t name = hash_bytes(symbol->name, strcspn(symbol->name, "@"));
		uint32_t any = map_get(&parts->by_name, name);
		if (any == NO_INDEX)
			continue;
		uint32_t same_unit = map_get(&parts->by_name, name + symbol->unit + 1);
		if (same_unit != NO_INDEX)
			parts->owners.items[same_unit] = symbol->address;
		else if (!symbol->unit || !parts->owners.items[any])
			parts->owners.items[any] = symbol->address;
	}
}

static uint64_t owner_of(const struct cold_parts *parts, const struct raw_symbol *symbol,
			 size_t stem_length)
{
	uint64_t name = hash_bytes(symbol->name, stem_length);
	uint64_t keys[] = {name + symbol->unit + 1, name};
	for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
		uint32_t index = map_get(&parts->by_name, keys[i]);
		if (index < parts->owners.count && parts->owners.items[index])
			return parts->owners.items[index];
	}
	return symbol->address;
}

struct symbol_table_builder {
	struct symbol_table *table;
	const struct symbol_facts *facts;
	struct cold_parts cold_parts;
	size_t next_symbol, next_frame;
	VEC(struct symbol) open; /* symbols that have started, the latest last */
};

static struct symbol piece_of(struct symbol_table_builder *builder, const struct raw_symbol *raw)
{
	const char *version =
		raw->is_plt || !builder->facts->code.count ? NULL : strchr(raw->name + 1, '@');
	size_t stem = symbol_owner_length(raw->name);
	return (struct symbol){
		.name = version ? arena_strndup(&builder->table->names, raw->name,
						(size_t)(version - raw->name))
				: raw->name,
		.address = raw->address,
		.size = raw->size,
		.is_plt = raw->is_plt,
		.is_entry = !stem && !raw->is_label,
		.owner = stem ? owner_of(&builder->cold_parts, raw, stem) : raw->address,
	};
}

/* The piece at `address`, which no symbol holds. It ends by `end`. */
static struct symbol nameless_piece(struct symbol_table_builder *builder, uint64_t address,
				    uint64_t end)
{
	const extent_vec *frames = &builder->facts->frames;
	while (builder->next_frame < frames->count &&
	       frames->items[builder->next_frame].start < address)
		builder->next_frame++;
	const struct extent *frame =
		builder->next_frame < frames->count ? &frames->items[builder->next_frame] : NULL;
	bool is_entry = frame && frame->start == address;
	end = MIN(end, barrier_after(builder->facts, address));
	if (frame)
		end = MIN(end, is_entry ? frame->end : frame->start);
	uint64_t limit = is_entry ? UINT32_MAX : GAP_LIMIT;
	return (struct symbol){.address = address,
			       .size = (uint32_t)MIN(end - address, limit),
			       .is_entry = is_entry,
			       .owner = address};
}

/* Of the symbols that hold `address`, the one that starts last; or NULL. */
static const struct symbol *innermost_at(struct symbol_table_builder *builder, uint64_t address)
{
	const struct raw_symbol *symbols = builder->facts->symbols.items;
	while (builder->next_symbol < builder->facts->symbols.count &&
	       symbols[builder->next_symbol].address <= address)
		vec_push(&builder->open, piece_of(builder, &symbols[builder->next_symbol++]));
	for (; builder->open.count; builder->open.count--) {
		const struct symbol *last = &builder->open.items[builder->open.count - 1];
		if (address - last->address < last->size)
			return last;
	}
	return NULL;
}

static void cover(struct symbol_table_builder *builder, struct extent extent, bool with_gaps)
{
	for (uint64_t address = extent.start; address < extent.end;) {
		const struct symbol *symbol = innermost_at(builder, address);
		uint64_t end = extent.end;
		if (builder->next_symbol < builder->facts->symbols.count)
			end = MIN(end, builder->facts->symbols.items[builder->next_symbol].address);
		if (!symbol && !with_gaps) {
			address = end;
			continue;
		}
		struct symbol piece = symbol ? *symbol : nameless_piece(builder, address, end);
		piece.size = (uint32_t)MIN(piece.size - (address - piece.address), end - address);
		piece.is_entry &= piece.address == address;
		piece.address = address;
		vec_push(&builder->table->pieces, piece);
		address += piece.size;
	}
}

static void build_guide(struct symbol_table *table)
{
	const struct symbol *pieces = table->pieces.items;
	size_t count = table->pieces.count;
	if (!count)
		return;
	uint64_t span = pieces[count - 1].address - pieces->address;
	table->guide_shift = 0;
	while (table->guide_shift < 63 && span >> table->guide_shift > 2 * count)
		table->guide_shift++;
	table->guide.count = 0;
	uint32_t at = 0;
	for (uint64_t part = 0; part <= span >> table->guide_shift; part++) {
		while (at + 1 < count &&
		       pieces[at + 1].address - pieces->address <= part << table->guide_shift)
			at++;
		vec_push(&table->guide, at);
	}
	vec_push(&table->guide, (uint32_t)count - 1);
}

void symbol_table_build(struct symbol_table *table, struct symbol_facts *facts)
{
	struct symbol_table_builder builder = {.table = table, .facts = facts};
	vec_sort_by_leading_key(&facts->frames);
	vec_sort(&facts->barriers, compare_u64);
	/* Before aliases go: f.cold is named after one of them, and not always the chosen one. */
	find_owners(facts, &builder.cold_parts);
	choose_aliases(facts);
	settle_sizes(facts);
	vec_for_each(extent, &facts->code)
		cover(&builder, *extent, true);
	if (!facts->code.count)
		cover(&builder, (struct extent){0, UINT64_MAX}, false);
	vec_free(&builder.open);
	cold_parts_free(&builder.cold_parts);
	build_guide(table);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *piece = table->pieces.items;
	if (!table->pieces.count || address < piece->address)
		return NULL;
	const uint32_t *part = &table->guide.items[MIN(
		(address - piece->address) >> table->guide_shift, table->guide.count - 2)];
	piece += part[0];
	for (size_t count = (size_t)part[1] - part[0] + 1; count > 1; count -= count / 2)
		piece += piece[count / 2].address <= address ? count / 2 : 0;
	return address - piece->address < piece->size ? piece : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
	vec_free(&table->pieces);
	vec_free(&table->guide);
	arena_free(&table->names);
}
