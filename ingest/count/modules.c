/* The modules that a recording touches. */
#include "ingest/count/modules.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

static const struct mapped_file nowhere = {.name = "[unknown]", .path = "[unknown]"};

/* Of a module's files the least describes it, whichever a thread met first. */
static bool precedes(const char *path, const char *problem, const struct seen_module *known)
{
	int order = strcmp(path, known->path);
	return (order ? order : text_compare(problem, known->problem)) < 0;
}

static uint32_t add_module(struct modules *modules, const struct mapped_file *file,
			   struct seen_module module)
{
	uint32_t index =
		map_get_or_put(&modules->by_key, module.key, (uint32_t)modules->list.count);
	if (index < modules->list.count &&
	    !precedes(file->path, module.problem, &modules->list.items[index]))
		return index;
	if (index == modules->list.count)
		vec_push(&modules->list, module);
	struct seen_module *known = &modules->list.items[index];
	known->name = arena_strdup(&modules->arena, file->name);
	known->path = arena_strdup(&modules->arena, file->path);
	known->problem = arena_strdup(&modules->arena, module.problem);
	return index;
}

static uint32_t add_unresolved(struct modules *modules, const struct mapped_file *file,
			       const char *problem)
{
	uint64_t seed = file->build_id.size ? hash_bytes(file->build_id.bytes, BUILD_ID_MAX)
					    : hash_text(file->path);
	uint64_t key = hash_bytes_seeded(file->name, strlen(file->name), seed);
	return add_module(
		modules, file,
		(struct seen_module){.key = key, .build_id = file->build_id, .problem = problem});
}

static const char *rejection_of(const struct rejections *rejections, const struct binary *binary)
{
	const struct binary_info *info = binary_info(binary);
	vec_for_each(rejection, &rejections->list)
		if (rejection->key == info->key && !info->verified)
			return rejection->problem;
	return NULL;
}

static struct seen_file open_file(struct modules *modules, const struct mapped_file *file)
{
	CLEANUP(binary_closep) struct binary *binary = NULL;
	CLEANUP(error_destroyp)
	struct error *missing = binary_open(modules->finder, file, &modules->warnings, &binary);
	const char *problem =
		missing ? missing->message : rejection_of(modules->rejections, binary);
	if (problem)
		return (struct seen_file){true, NULL, add_unresolved(modules, file, problem)};
	const struct binary_info *info = binary_info(binary);
	struct seen_module module = {
		.key = info->key, .build_id = info->build_id, .binary = binary};
	struct mapped_file named = *file;
	named.name = info->member_name ? info->member_name : file->name;
	uint32_t index = add_module(modules, &named, module);
	/*
	 * Where no build id vouches for one of a module's files, its branches must, in any order.
	 */
	if (!info->verified)
		modules->list.items[index].binary = binary;
	return (struct seen_file){true, STEAL(binary), index};
}

struct seen_file modules_open(struct modules *modules, const struct mapped_file *file)
{
	vec_extend_to(&modules->files, (size_t)file->index + 1);
	if (!modules->files.items[file->index].opened)
		modules->files.items[file->index] = open_file(modules, file);
	return modules->files.items[file->index];
}

bool place_in_file(const struct mapping *mapping, uint64_t address, uint32_t module,
		   const struct binary *binary, struct located *ret)
{
	const struct mapped_file *file = mapping->file;
	uint64_t offset = address - mapping->start + mapping->offset;
	*ret = (struct located){{module, offset}, offset, true, is_kernel_file(file), binary};
	return !binary || binary_address(binary, offset, &ret->at.address);
}

struct located modules_locate(struct modules *modules, const struct mapping *mapping,
			      uint64_t address)
{
	if (!mapping)
		return (struct located){.at = {add_unresolved(modules, &nowhere, NULL), address},
					.offset = address,
					.in_kernel = address >> 63};
	const struct mapped_file *file = mapping->file;
	struct seen_file seen = modules_open(modules, file);
	struct located place;
	if (place_in_file(mapping, address, seen.module, seen.binary, &place)) {
		modules->list.items[seen.module].bias = place.at.address - place.offset;
		return place;
	}
	const char *problem =
		"some of its addresses are outside the code of the file that was found; if "
		"that is another build, pass the one that ran with --binary";
	place.at = (struct location){
		add_unresolved(modules, file, place.in_kernel ? NULL : problem), place.offset};
	place.binary = NULL;
	return place;
}

void modules_reject(struct modules *modules, struct seen_module *module, const char *branches)
{
	struct rejections *rejections = modules->rejections;
	module->problem = arena_printf(&rejections->arena,
				       "%s is not the build that ran: %s do not match its "
				       "instructions; pass that build with --binary",
				       binary_info(module->binary)->path, branches);
	vec_push(&rejections->list, (struct rejection){module->key, module->problem});
	module->binary = NULL;
	module->discredited = true;
	module->build_id = (struct build_id){0};
	module->key = hash_bytes_seeded(module->path, strlen(module->path), module->key);
}

void modules_free(struct modules *modules)
{
	vec_for_each(file, &modules->files)
		binary_close(file->binary);
	vec_free(&modules->files);
	vec_free(&modules->list);
	map_free(&modules->by_key);
	warnings_free(&modules->warnings);
	arena_free(&modules->arena);
}

void rejections_free(struct rejections *rejections)
{
	vec_free(&rejections->list);
	arena_free(&rejections->arena);
}
