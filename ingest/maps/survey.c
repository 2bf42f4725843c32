/* Notes which file a path named last, and where anonymous code was. */
#include "ingest/maps/survey.h"

#include "base/text.h"

struct latest_file {
	struct file_identity identity;
	uint64_t time;
	bool relied_on;
};

/* The mappings that perf finds in /proc have no generation. */
static bool is_same_file(const struct file_identity *left, const struct file_identity *right)
{
	return left->inode == right->inode &&
	       (!left->generation || !right->generation || left->generation == right->generation);
}

/* A path on another device is another container's, and replaces nothing. */
static struct latest_file *latest_at(struct mapping_survey *survey, const char *path,
				     uint64_t device)
{
	survey->key.size = 0;
	buffer_add_u64(&survey->key, device);
	buffer_add_text(&survey->key, path);
	uint32_t index = intern_add(&survey->paths, survey->key.data, survey->key.size);
	vec_extend_to(&survey->latest, (size_t)index + 1);
	return &survey->latest.items[index];
}

void survey_note_file(struct mapping_survey *survey, const char *path,
		      const struct file_identity *identity, uint64_t time)
{
	struct latest_file *latest = identity->inode && !survey->complete
					     ? latest_at(survey, path, identity->device)
					     : NULL;
	if (!latest || time < latest->time)
		return;
	survey->outdated |= latest->relied_on && !is_same_file(&latest->identity, identity);
	latest->identity = *identity;
	latest->time = time;
}

bool survey_is_replaced(struct mapping_survey *survey, const char *path,
			struct file_identity *identity)
{
	struct latest_file *latest =
		identity->inode ? latest_at(survey, path, identity->device) : NULL;
	if (!latest || !latest->identity.inode)
		return false;
	if (is_same_file(&latest->identity, identity)) {
		latest->relied_on = true;
		return false;
	}
	if (latest->identity.inode == identity->inode)
		identity->inode = 0;
	return true;
}

void survey_note_anonymous(struct mapping_survey *survey, const char *path,
			   struct anonymous_mapping mapping)
{
	if (!survey->lists_anonymous || survey->complete)
		return;
	mapping.memfd = text_starts_with(path, MEMFD_PREFIX)
				? intern_add(&survey->memfds, path, strlen(path))
				: NO_INDEX;
	vec_extend_to(&survey->memfd_files, survey->memfds.entries.count);
	vec_push(&survey->anonymous, mapping);
}

const char *survey_memfd_file(const struct mapping_survey *survey, const char *path)
{
	uint32_t index =
		survey->complete ? intern_find(&survey->memfds, path, strlen(path)) : NO_INDEX;
	return index == NO_INDEX ? NULL : survey->memfd_files.items[index];
}

void survey_free(struct mapping_survey *survey)
{
	intern_free(&survey->paths);
	vec_free(&survey->latest);
	buffer_free(&survey->key);
	vec_free(&survey->anonymous);
	intern_free(&survey->memfds);
	vec_free(&survey->memfd_files);
}
