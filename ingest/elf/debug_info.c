/* The first thread that asks decompresses the sections, while the others wait. */
#include "ingest/elf/debug_info.h"

#include <pthread.h>

struct debug_info {
	struct debug_files files;
	pthread_mutex_t lock;
	bool loaded;
	struct error *failure;
	struct dwarf_sections main, supplement;
	struct dwarf_package package;
	struct arena arena;
};

struct debug_info *debug_info_create(const struct debug_files *files)
{
	struct debug_info *info = xcalloc(1, sizeof *info);
	pthread_mutex_init(&info->lock, NULL);
	info->files = *files;
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	arena_free(&info->arena);
	elf_file_close(info->files.supplement);
	elf_file_close(info->files.package);
	error_destroy(info->failure);
	pthread_mutex_destroy(&info->lock);
	free(info);
}

static struct error *load_package(struct debug_info *info)
{
	const struct elf_file *file = info->files.package;
	const struct elf_section *section = elf_file_debug_section(file, "cu_index");
	if (!section)
		return NULL;
	struct code index;
	TRY(dwarf_sections_read(file, ".dwo", &info->arena, &info->package.sections));
	TRY(elf_section_read(file, section, &info->arena, &index));
	info->package.index = index;
	return NULL;
}

static struct error *load(struct debug_info *info)
{
	/* Each unit that needs it then counts as missing. */
	error_destroy(load_package(info));
	if (info->files.supplement)
		TRY(dwarf_sections_read(info->files.supplement, "", &info->arena,
					&info->supplement));
	return dwarf_sections_read(info->files.main, "", &info->arena, &info->main);
}

struct error *dwarf_view_open(struct debug_info *info, struct dwarf_view *view)
{
	pthread_mutex_lock(&info->lock);
	if (!info->loaded)
		info->failure = load(info);
	info->loaded = true;
	pthread_mutex_unlock(&info->lock);
	view->files = &info->files;
	view->package = &info->package;
	if (info->failure)
		return error_new("%s", info->failure->message);
	TRY(dwarf_handle_open(&view->main, &info->main));
	if (!info->files.supplement)
		return NULL;
	TRY(dwarf_handle_open(&view->supplement, &info->supplement));
	dwarf_setalt(view->main.dwarf, view->supplement.dwarf);
	return NULL;
}

void dwarf_view_close(struct dwarf_view *view)
{
	dwarf_handle_close(&view->main);
	dwarf_handle_close(&view->supplement);
}
