/* Finds the calls that are under way in a stopped thread. */
#ifdef __x86_64__

#include "tools/record/callers.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "tools/record/proc.h"
#include "tools/record/registers.h"

enum {
	MOST_FRAMES = 256,
	/* perf's numbers for the general registers and the IP. */
	REGISTER_MASK = 0xff01ff,
};

struct stopped_thread {
	struct caller_finder *finder;
	struct process_code *code;
	struct perf_origin origin;
};

/* A binary may keep a descriptor. Where there is none to spare, frame pointers must do. */
static struct binary *open_binary(struct caller_finder *finder, const char *path, bool is_vdso)
{
	CLEANUP(close_fd) int next_fd = open("/", O_PATH | O_CLOEXEC);
	if (next_fd < 0 || descriptors_left(next_fd) < SPARE_DESCRIPTORS / 2)
		return NULL;
	struct mapped_file file = {
		.kind = is_vdso ? MAPPED_VDSO : MAPPED_FILE, .path = path, .name = path};
	struct binary *binary = NULL;
	/* Ingest opens it again, and says then what is wrong with it. */
	CLEANUP(warnings_free) struct warnings unsaid = {0};
	error_destroy(binary_open(finder->finder, &file, &unsaid, &binary));
	return binary;
}

static const struct binary *find_binary(struct caller_finder *finder, pid_t tid,
					const struct code_map *map)
{
	bool is_vdso = text_equal(map->path, "[vdso]");
	AUTO_FREE char *rooted = code_map_rooted_path(map, tid);
	struct stat status = {0};
	if (!is_vdso && (!map->inode || stat(rooted, &status) != 0))
		return NULL;
	uint64_t identity =
		hash_mix(hash_mix(hash_mix(0, status.st_dev), status.st_ino),
			 (uint64_t)status.st_mtim.tv_sec << 32 ^ (uint64_t)status.st_mtim.tv_nsec);
	uint32_t index =
		map_get_or_put(&finder->by_identity, identity, (uint32_t)finder->binaries.count);
	if (index == finder->binaries.count)
		vec_push(&finder->binaries,
			 open_binary(finder, is_vdso ? map->path : rooted, is_vdso));
	return finder->binaries.items[index];
}

static const struct binary *locate(void *context, uint64_t address, uint64_t *ret)
{
	const struct stopped_thread *thread = context;
	struct code_map *map = process_code_announce_guess(thread->code, thread->origin, address);
	if (map && !map->binary)
		map->binary = find_binary(thread->finder, thread->origin.tid, map);
	return map && map->binary &&
			       binary_address(map->binary, address - map->start + map->offset, ret)
		       ? map->binary
		       : NULL;
}

static bool read_memory(void *context, uint64_t address, size_t size, void *ret)
{
	const struct stopped_thread *thread = context;
	return shadow_fetch(&thread->finder->memory, address, ret, size) == size;
}

static void prepare(struct caller_finder *finder)
{
	struct utsname system;
	error_destroy(binary_finder_create(&(struct binary_search){0}, &finder->finder));
	assert(finder->finder);
	if (uname(&system) == 0)
		binary_finder_set_origin(finder->finder, system.nodename, system.release);
	finder->unwinder = unwinder_create();
}

void callers_find(struct caller_finder *finder, struct process_code *code,
		  struct perf_origin origin, const struct user_regs_struct *regs, address_vec *ret)
{
	if (!finder->unwinder)
		prepare(finder);
	shadow_reset(&finder->memory, origin.tid);
	uint64_t registers[] = {regs->rax, regs->rbx, regs->rcx, regs->rdx, regs->rsi, regs->rdi,
				regs->rbp, regs->rsp, regs->rip, regs->r8,  regs->r9,  regs->r10,
				regs->r11, regs->r12, regs->r13, regs->r14, regs->r15};
	struct unwind_target target = {runs_64_bit_code(regs) ? ISA_X86_64 : ISA_I386,
				       registers,
				       REGISTER_MASK,
				       read_memory,
				       locate,
				       &(struct stopped_thread){finder, code, origin}};
	uint64_t frames[MOST_FRAMES];
	size_t count = unwind_stack(finder->unwinder, &target, frames, MOST_FRAMES);
	ret->count = 0;
	for (size_t i = 1; i < count && code_maps_find(&code->written, frames[i] - 1); i++)
		vec_push(ret, frames[i]);
}

void caller_finder_free(struct caller_finder *finder)
{
	unwinder_destroy(finder->unwinder);
	vec_for_each(binary, &finder->binaries)
		binary_close(*binary);
	binary_finder_destroy(finder->finder);
	vec_free(&finder->binaries);
	map_free(&finder->by_identity);
	shadow_free(&finder->memory);
}

#endif
