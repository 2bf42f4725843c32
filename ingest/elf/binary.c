/* Opens the code and symbols of ELF files, the kernel and JIT code. */
#include "ingest/elf/binary.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "ingest/elf/debug_files.h"
#include "ingest/elf/debug_info.h"
#include "ingest/elf/eh_frame.h"
#include "ingest/elf/go_table.h"
#include "ingest/elf/jit_map.h"
#include "ingest/elf/kallsyms.h"
#include "ingest/elf/plt.h"

/* A kernel that is known only by its symbol list is placed as if its reference symbol were here. */
static const uint64_t KERNEL_BASE = 0xffffffff81000000;

struct segment {
	uint64_t offset;
	struct code code;
};

struct binary {
	struct binary_info info;
	struct elf_file *file, *debug_file; /* either may be NULL */
	struct debug_info *debug_info;
	struct go_table go;
	VEC(struct segment) segments; /* the executable ones, in address order */
	uint64_t first_code;	      /* no function starts below it */
	bool by_segments;	      /* offsets are the file's; if not, `shift` is added to them */
	uint64_t shift;
	struct symbol_table symbols;
};

static enum isa isa_of(const struct elf_file *file)
{
	switch (file->header.e_machine) {
	case EM_X86_64:
		return ISA_X86_64;
	case EM_386:
		return ISA_I386;
	case EM_AARCH64:
		return ISA_ARM64;
	default:
		return ISA_UNKNOWN;
	}
}

static int compare_segments(const void *left, const void *right)
{
	return COMPARE(((const struct segment *)left)->code.address,
		       ((const struct segment *)right)->code.address);
}

static struct error *damaged(const struct elf_file *file, const char *what)
{
	return error_new("%s %s; pass the recorded build with --binary or --symfs", file->path,
			 what);
}

static struct error *read_segments(struct binary *binary)
{
	const struct elf_file *file = binary->file;
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X) || !header.p_filesz)
			continue;
		if (header.p_offset > file->size || header.p_filesz > file->size - header.p_offset)
			return damaged(file, "is cut short");
		struct code code = {file->bytes + header.p_offset, header.p_filesz, header.p_vaddr};
		vec_push(&binary->segments,
			 (struct segment){header.p_offset + file->member_offset, code});
	}
	vec_sort(&binary->segments, compare_segments);
	uint64_t end = 0;
	vec_for_each(segment, &binary->segments) {
		if (segment->code.address < end ||
		    __builtin_add_overflow(segment->code.address, segment->code.size, &end))
			return damaged(file, "has segments that overlap");
	}
	return binary->segments.count ? NULL : damaged(file, "has no executable segment");
}

static void add_layout(struct binary *binary, struct symbol_facts *facts)
{
	vec_for_each(segment, &binary->segments) {
		uint64_t start = segment->code.address;
		vec_push(&facts->code, (struct extent){start, start + segment->code.size});
	}
	vec_for_each(section, &binary->file->sections) {
		uint64_t start = section->header.sh_addr;
		if (!(section->header.sh_flags & SHF_EXECINSTR))
			continue;
		if (!facts->barriers.count || start < binary->first_code)
			binary->first_code = start;
		vec_push(&facts->barriers, start);
		vec_push(&facts->barriers, start + section->header.sh_size);
	}
}

/* The file with the full symbol table, or NULL. */
static const struct elf_file *symtab_file(const struct binary *binary)
{
	/* `strip -x` and the like leave the binary a part of what its debug file has. */
	if (elf_file_section_of_type(binary->debug_file, SHT_SYMTAB))
		return binary->debug_file;
	return elf_file_section_of_type(binary->file, SHT_SYMTAB) ? binary->file : NULL;
}

static void read_symbols(struct binary *binary)
{
	const struct elf_file *file = binary->file, *full = symtab_file(binary);
	CLEANUP(symbol_facts_free) struct symbol_facts facts = {0};
	add_layout(binary, &facts);
	symbol_facts_add_elf(&facts, full, elf_file_section_of_type(full, SHT_SYMTAB));
	symbol_facts_add_elf(&facts, file, elf_file_section_of_type(file, SHT_DYNSYM));
	if (!full)
		go_table_add_symbols(&binary->go, &facts);
	if (binary->segments.count) {
		plt_add_stubs(file, &binary->symbols.names, &facts);
		eh_frame_add_extents(file, &facts.frames);
	}
	symbol_table_build(&binary->symbols, &facts);
}

static void find_dwarf(struct binary_finder *finder, const char *recorded_path,
		       struct binary *binary, struct warnings *warnings)
{
	const struct elf_file *file = binary->debug_file ? binary->debug_file : binary->file;
	if (!elf_file_has_dwarf(file))
		return;
	struct elf_file *supplement = finder_find_supplement(finder, file);
	if (!supplement && needs_supplement(file)) {
		warnings_add(
			warnings,
			"%s: the file into which dwz moved a part of its DWARF is missing, so "
			"it has symbols but no lines; pass that file's folder with --debug-dir",
			file->path);
		return;
	}
	struct debug_files files = {.main = file, .supplement = supplement};
	finder_find_split_files(finder, binary->file, recorded_path, &files);
	binary->debug_info = debug_info_create(&files);
	binary->info.has_dwarf = true;
}

static uint64_t hash_section(const struct elf_section *section, uint64_t seed)
{
	return section ? hash_bytes_seeded(section->data.bytes, section->data.size, seed) : seed;
}

/* Without a build id, builds of equal code can still differ in their names and lines. */
static uint64_t hash_contents(const struct binary *binary)
{
	const struct elf_file *file = binary->debug_file ? binary->debug_file : binary->file;
	uint64_t key = 0;
	for (size_t i = 0; i < binary->segments.count; i++) {
		const struct segment *segment = &binary->segments.items[i];
		key = hash_bytes_seeded(segment->code.bytes, segment->code.size,
					key + segment->code.address);
	}
	key = hash_section(elf_file_section(binary->file, ".dynstr"), key);
	key = hash_section(elf_file_section(symtab_file(binary), ".strtab"), key);
	if (binary->go.function_count)
		key = hash_bytes_seeded(binary->go.names.bytes, binary->go.names.size, key);
	key = hash_section(elf_file_debug_section(file, "line_str"), key);
	return hash_section(elf_file_debug_section(file, "line"), key);
}

static uint64_t elf_key(const struct binary *binary)
{
	const struct build_id *id = &binary->info.build_id;
	uint64_t kind = (symtab_file(binary) ? 1U : 0U) | (binary->info.has_dwarf ? 2U : 0U) |
			(binary->go.function_count ? 4U : 0U);
	uint64_t code = id->size ? hash_bytes(id->bytes, sizeof id->bytes) : hash_contents(binary);
	return hash_bytes_seeded(&code, sizeof code, kind);
}

/* For code that is known only by its names. */
static uint64_t names_key(const struct binary *binary)
{
	uint64_t key = 0;
	for (size_t i = 0; i < binary->symbols.pieces.count; i++) {
		const struct symbol *piece = &binary->symbols.pieces.items[i];
		key = hash_bytes_seeded(piece->name, strlen(piece->name),
					key + piece->address + ((uint64_t)piece->size << 32));
	}
	return key;
}

/* perf's cache keeps its first copy of a build, which may have been made again since. */
static int64_t last_built_at(const struct elf_file *file, const struct mapped_file *mapped)
{
	CLEANUP(elf_file_closep) struct elf_file *in_place = NULL;
	if (mapped->kind == MAPPED_FILE && file->build_id.size &&
	    !text_equal(file->path, mapped->path))
		error_destroy(elf_file_open(mapped->path, &in_place));
	if (in_place && build_ids_match(&in_place->build_id, &file->build_id))
		return MAX(file->modified_at, in_place->modified_at);
	return file->modified_at;
}

static struct error *open_elf(struct binary_finder *finder, const struct mapped_file *mapped,
			      struct warnings *warnings, struct binary *binary)
{
	TRY(finder_find_code(finder, mapped, &binary->file));
	const struct elf_file *file = binary->file;
	/* A module's file is not relocated, so that neither its code nor its DWARF can be used. */
	bool names_only = mapped->kind == MAPPED_KERNEL_MODULE;
	binary->info = (struct binary_info){
		.path = file->path,
		.member_name = file->member_name ? path_base_name(file->member_name) : NULL,
		.isa = names_only ? ISA_UNKNOWN : isa_of(file),
		.build_id = file->build_id,
		.verified = mapped->build_id.size != 0,
		.modified_at = last_built_at(file, mapped),
	};
	if (!names_only)
		TRY(read_segments(binary));
	if (!elf_file_has_dwarf(file))
		binary->debug_file = finder_find_debug(finder, file, mapped->path, warnings);
	if (!names_only)
		find_dwarf(finder, mapped->path, binary, warnings);
	if (!binary->debug_info)
		binary->go = go_table_find(file);
	read_symbols(binary);
	binary->info.key = names_only ? names_key(binary) : elf_key(binary);
	return NULL;
}

static struct error *open_user(struct binary_finder *finder, const struct mapped_file *mapped,
			       struct warnings *warnings, struct binary *binary)
{
	TRY(open_elf(finder, mapped, warnings, binary));
	binary->by_segments = true;
	bool named = false;
	vec_for_each(given, &finder->given)
		named |= text_equal(given->path, binary->info.path);
	if (mapped->deleted && !binary->info.verified && !named)
		warnings_add(warnings,
			     "%s: it was deleted or replaced while it ran, and no build id shows "
			     "that %s is the same; if it is not, pass the old one with --binary",
			     mapped->path, binary->info.path);
	return NULL;
}

static void use_names(struct binary *binary, const char *path, struct symbol_facts *facts)
{
	symbol_table_build(&binary->symbols, facts);
	binary->info.path = arena_strdup(&binary->symbols.names, path);
	binary->info.key = names_key(binary);
}

static struct error *open_jit(struct binary_finder *finder, const struct mapped_file *mapped,
			      struct warnings *warnings, struct binary *binary)
{
	AUTO_FREE text_vec paths = {0};
	finder_add_jit_maps(finder, mapped->pid, &paths);
	CLEANUP(symbol_facts_free) struct symbol_facts facts = {0};
	vec_for_each(path, &paths) {
		TRY(jit_map_read(*path, &binary->symbols.names, &facts, warnings));
		if (facts.symbols.count) {
			use_names(binary, *path, &facts);
			return NULL;
		}
	}
	return error_new("there is no /tmp/perf-%d.map to name its code; " JIT_MAP_REMEDY,
			 mapped->pid);
}

static const char *reference_symbol(const struct mapped_file *mapped)
{
	return mapped->reference_symbol && *mapped->reference_symbol ? mapped->reference_symbol
								     : "_text";
}

/* "[a-b]" or "/lib/modules/a-b.ko.xz" gives "a_b". */
static char *module_name(const struct mapped_file *mapped)
{
	const char *base = path_base_name(mapped->path);
	base += base[0] == '[';
	char *name = xstrdup(base);
	name[strcspn(name, ".]")] = '\0';
	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	return name;
}

/* `module` is NULL for the kernel proper. */
static struct error *use_kallsyms(const struct kallsyms *kallsyms, const struct mapped_file *mapped,
				  const char *module, struct binary *binary)
{
	uint64_t start = module ? kallsyms_module_start(kallsyms, module)
				: kallsyms_address(kallsyms, reference_symbol(mapped));
	if (!start)
		return error_new("%s does not list %s; pass the recorded kernel's with --kallsyms",
				 kallsyms_path(kallsyms),
				 module ? module : reference_symbol(mapped));
	uint64_t base = module ? 0 : KERNEL_BASE;
	/* If the recording hides where the kernel was, the list has to be of the same boot. */
	binary->shift = module || mapped->load_address ? base : base - start;
	CLEANUP(symbol_facts_free) struct symbol_facts facts = {0};
	kallsyms_add_symbols(kallsyms, module, base - start, &binary->symbols.names, &facts);
	binary->info.build_id = mapped->build_id;
	use_names(binary, kallsyms_path(kallsyms), &facts);
	return NULL;
}

static uint64_t elf_symbol_address(const struct elf_file *file, const char *wanted)
{
	struct elf_symbols symbols =
		elf_file_symbols(file, elf_file_section_of_type(file, SHT_SYMTAB));
	GElf_Sym symbol;
	for (size_t i = 1; i < symbols.count; i++)
		if (text_equal(elf_symbols_get(&symbols, i, &symbol), wanted))
			return symbol.st_value;
	return 0;
}

static struct error *open_vmlinux(struct binary_finder *finder, const struct mapped_file *mapped,
				  struct warnings *warnings, struct binary *binary)
{
	TRY(open_elf(finder, mapped, warnings, binary));
	const char *reference = reference_symbol(mapped);
	binary->shift = elf_symbol_address(symtab_file(binary), reference);
	if (!binary->shift)
		return error_new("%s has no symbol %s; pass the unstripped kernel with --vmlinux",
				 binary->info.path, reference);
	if (mapped->load_address)
		return NULL;
	uint64_t loaded = finder->kallsyms ? kallsyms_address(finder->kallsyms, reference) : 0;
	binary->shift -= loaded;
	return loaded ? NULL
		      : error_new(
				"the recording hides where the kernel was loaded; record as root, "
				"or add the --kallsyms of the same boot");
}

static void clear(struct binary *binary)
{
	debug_info_destroy(binary->debug_info);
	symbol_table_free(&binary->symbols);
	elf_file_close(binary->debug_file);
	elf_file_close(binary->file);
	vec_free(&binary->segments);
	*binary = (struct binary){0};
}

/* /proc/kallsyms, if the build id vouches for it, or without one the host and the load address. */
static const struct kallsyms *running_kallsyms(struct binary_finder *finder,
					       const struct mapped_file *mapped, const char *module)
{
	if (mapped->build_id.size ? !running_kernel_has_id(module, &mapped->build_id)
				  : !finder->recorded_here)
		return NULL;
	if (!finder->own_kallsyms)
		error_destroy(kallsyms_read("/proc/kallsyms", false, &finder->own_kallsyms));
	const struct kallsyms *own = finder->own_kallsyms;
	if (!own || mapped->build_id.size)
		return own;
	uint64_t start = module ? kallsyms_module_start(own, module)
				: kallsyms_address(own, reference_symbol(mapped));
	return start == mapped->load_address ? own : NULL;
}

/* Uses a symbol list that nobody named, and so only one that is known to be the right one. */
static bool use_found_kallsyms(struct binary_finder *finder, const struct mapped_file *mapped,
			       const char *module, struct binary *binary)
{
	CLEANUP(kallsyms_destroyp) struct kallsyms *cached = NULL;
	const struct kallsyms *found = running_kallsyms(finder, mapped, module);
	AUTO_FREE text_vec paths = {0};
	finder_add_cached_kallsyms(finder, &mapped->build_id, &paths);
	for (size_t i = 0; !found && i < paths.count; i++) {
		error_destroy(kallsyms_read(paths.items[i], false, &cached));
		found = cached;
	}
	if (!found || (!module && !mapped->load_address))
		return false;
	CLEANUP(error_destroyp) struct error *error = use_kallsyms(found, mapped, module, binary);
	binary->info.verified = !error;
	return !error;
}

static struct error *open_kernel(struct binary_finder *finder, const struct mapped_file *mapped,
				 struct warnings *warnings, struct binary *binary)
{
	AUTO_FREE char *module = mapped->kind == MAPPED_KERNEL ? NULL : module_name(mapped);
	const char *vmlinux = module ? NULL : finder->search.vmlinux;
	if (finder->kallsyms && !vmlinux)
		return use_kallsyms(finder->kallsyms, mapped, module, binary);
	if (module && use_found_kallsyms(finder, mapped, module, binary))
		return NULL;
	CLEANUP(error_destroyp)
	struct error *error = module ? open_elf(finder, mapped, warnings, binary)
				     : open_vmlinux(finder, mapped, warnings, binary);
	if (!error)
		return NULL;
	clear(binary);
	if (finder->kallsyms)
		TRY(use_kallsyms(finder->kallsyms, mapped, module, binary));
	else if (module || !use_found_kallsyms(finder, mapped, module, binary))
		return STEAL(error);
	if (vmlinux)
		warnings_add(warnings, "%s: not used, as %s", vmlinux, error->message);
	return NULL;
}

struct error *binary_open(struct binary_finder *finder, const struct mapped_file *file,
			  struct warnings *warnings, struct binary **ret)
{
	CLEANUP(binary_closep) struct binary *binary = xcalloc(1, sizeof *binary);
	bool in_kernel = is_kernel_file(file);
	if (in_kernel)
		TRY(open_kernel(finder, file, warnings, binary));
	else if (file->kind == MAPPED_ANONYMOUS)
		TRY(open_jit(finder, file, warnings, binary));
	else
		TRY(open_user(finder, file, warnings, binary));
	binary->info.patched = in_kernel || file->kind == MAPPED_VDSO;
	*ret = STEAL(binary);
	return NULL;
}

void binary_close(struct binary *binary)
{
	if (binary)
		clear(binary);
	free(binary);
}

struct error *binary_check_unchanged(const struct binary *binary)
{
	if (binary && elf_file_was_overwritten(binary->file))
		return error_new("%s: " CHANGED_WHILE_READ, binary->file->path);
	if (binary && elf_file_was_overwritten(binary->debug_file))
		return error_new("%s: " CHANGED_WHILE_READ, binary->debug_file->path);
	return NULL;
}

const struct go_table *binary_go_table(const struct binary *binary)
{
	return &binary->go;
}

const struct binary_info *binary_info(const struct binary *binary)
{
	return &binary->info;
}

bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *ret)
{
	if (!binary->by_segments) {
		*ret = offset + binary->shift;
		return true;
	}
	for (size_t i = 0; i < binary->segments.count; i++) {
		const struct segment *segment = &binary->segments.items[i];
		if (offset - segment->offset < segment->code.size) {
			*ret = offset - segment->offset + segment->code.address;
			return true;
		}
	}
	return false;
}

struct code binary_code(const struct binary *binary, uint64_t address)
{
	for (size_t i = 0; i < binary->segments.count; i++) {
		const struct segment *segment = &binary->segments.items[i];
		if (address - segment->code.address < segment->code.size)
			return segment->code;
	}
	return (struct code){.address = address};
}

const struct symbol *binary_symbol_at(const struct binary *binary, uint64_t address)
{
	return symbol_table_find(&binary->symbols, address);
}

struct debug_info *binary_debug_info(const struct binary *binary)
{
	return binary->debug_info;
}

const struct elf_file *binary_elf_file(const struct binary *binary)
{
	return binary->file;
}

bool binary_is_live(const struct binary *binary, uint64_t address)
{
	return address && address >= binary->first_code && binary_code(binary, address).size;
}
