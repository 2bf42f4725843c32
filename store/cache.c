/* What was worked out from two runs. An entry is one sealed record, named by its key in hex. */
#include "store/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "store/internal.h"

static uint64_t content_hash(const struct run *header)
{
	const struct stored_run *stored = (const struct stored_run *)header;
	CLEANUP(buffer_free) struct buffer content = {0};
	for (size_t i = 0; i < header->profile_count; i++) {
		const struct stored_recording *recording = &stored->recordings[i];
		buffer_add_u64(&content, recording->manifest);
		buffer_add_u64(&content, recording->profile.fingerprint);
		buffer_add_text(&content, recording->profile.processor);
		for (size_t j = 0; j < recording->profile.event_count; j++) {
			const struct event_profile *event = &recording->profile.events[j];
			buffer_add_u64(&content, recording->event_hashes[j]);
			buffer_printf(&content, "%s %ju %ju", event->name, (uintmax_t)event->period,
				      (uintmax_t)event->frequency);
		}
		for (size_t j = 0; j < recording->module_count; j++) {
			buffer_add_u64(&content, recording->modules[j].key);
			buffer_add_text(&content, recording->modules[j].path);
		}
	}
	return hash_bytes(content.data, content.size);
}

/* The caller frees the path. */
static char *locate_entry(const struct store *store, const struct cache_key *key, struct key *seal)
{
	const uint64_t numbers[] = {content_hash(key->headers[0]), content_hash(key->headers[1]),
				    key->question};
	*seal = (struct key){.size = sizeof numbers};
	memcpy(seal->bytes, numbers, sizeof numbers);
	return xasprintf("%s/cache/%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64, store->dir,
			 numbers[0], numbers[1], numbers[2]);
}

bool store_cache_get(const struct store *store, const struct cache_key *key, struct buffer *payload)
{
	struct key seal;
	AUTO_FREE char *path = locate_entry(store, key, &seal);
	CLEANUP(buffer_free) struct buffer record = {0};
	return file_read(path, RECORD_MAX_PAYLOAD, &record) &&
	       record_unseal(&seal, &record, payload);
}

/* An entry that is half written fails its checksum, and so needs no rename and no fsync. */
bool store_cache_put(const struct store *store, const struct cache_key *key,
		     const struct buffer *payload)
{
	/* A database that has no lock file to write is one that readers leave untouched. */
	AUTO_FREE char *lock = xasprintf("%s/lock.mdb", store->dir);
	if (access(lock, W_OK) != 0)
		return false;
	AUTO_FREE char *folder = xasprintf("%s/cache", store->dir);
	(void)mkdir(folder, 0777);
	struct key seal;
	AUTO_FREE char *path = locate_entry(store, key, &seal);
	(void)unlink(path);
	CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0 || payload->size > RECORD_MAX_PAYLOAD)
		return false;
	CLEANUP(buffer_free) struct buffer record = {0};
	record_seal(&seal, payload->data, payload->size, EFFORT_QUICK, &record);
	return write_fully(fd, record.data, record.size);
}

static struct error *find_contents(const char *dir, struct map *contents)
{
	CLEANUP(warnings_free) struct warnings repeated = {0};
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	TRY(store_open(dir, STORE_READ, &repeated, &store));
	TRY(store_headers(store, &headers));
	vec_for_each(header, &headers.runs)
		map_put(contents, content_hash(*header), 0);
	return NULL;
}

void store_cache_sweep(const char *dir)
{
	enum { DIGITS = 16 };
	AUTO_FREE char *path = xasprintf("%s/cache", dir);
	DIR *folder = opendir(path);
	if (!folder)
		return;
	CLEANUP(map_free) struct map contents = {0};
	/* Where the runs cannot be listed, all entries go. */
	error_destroy(find_contents(dir, &contents));
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = entry->d_name;
		if (strlen(name) != 3 * DIGITS + 2 || name[strspn(name, "0123456789abcdef-")])
			continue;
		if (map_get(&contents, strtoull(name, NULL, 16)) == NO_INDEX ||
		    map_get(&contents, strtoull(name + DIGITS + 1, NULL, 16)) == NO_INDEX)
			(void)unlinkat(dirfd(folder), name, 0);
	}
	closedir(folder);
}
