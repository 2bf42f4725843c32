/* What each process had mapped and what each thread was called, at any time. */
#include "ingest/maps/tasks.h"

struct moment {
	uint64_t time;
	uint32_t value;
} __attribute__((packed, aligned(4)));

/* A value over time. It is 0 before its first moment. */
struct timeline {
	VEC(struct moment) moments;
};

struct timelines {
	struct map by_id;
	VEC(struct timeline) all;
};

struct tasks {
	struct space_log *log;
	bool track_names;
	VEC(struct task_change) queue;
	uint32_t change_count;
	struct timeline kernel;	 /* of versions */
	struct timelines spaces; /* of versions, by pid */
	struct timelines names;	 /* of enum thread_name, by tid */
};

static struct moment timeline_at(const struct timeline *timeline, uint64_t time)
{
	if (!timeline || !timeline->moments.count)
		return (struct moment){0};
	const struct moment *moments = timeline->moments.items;
	size_t low = 0, high = timeline->moments.count - 1;
	if (moments[high].time <= time)
		return moments[high];
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (moments[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? moments[low - 1] : (struct moment){0};
}

static struct moment timeline_latest(const struct timeline *timeline)
{
	return timeline_at(timeline, UINT64_MAX);
}

static void timeline_set(struct timeline *timeline, uint64_t time, uint32_t value)
{
	size_t count = timeline->moments.count;
	if (count && timeline->moments.items[count - 1].time >= time)
		timeline->moments.items[count - 1].value = value;
	else
		vec_push(&timeline->moments, (struct moment){time, value});
}

static const struct timeline *timelines_find(const struct timelines *timelines, int32_t id)
{
	uint32_t index = map_get(&timelines->by_id, (uint32_t)id);
	return index == NO_INDEX ? NULL : &timelines->all.items[index];
}

/* The result is valid until the next call. */
static struct timeline *timelines_get(struct timelines *timelines, int32_t id)
{
	uint32_t index =
		map_get_or_put(&timelines->by_id, (uint32_t)id, (uint32_t)timelines->all.count);
	vec_extend_to(&timelines->all, index + 1);
	return &timelines->all.items[index];
}

static void timelines_free(struct timelines *timelines)
{
	vec_for_each(timeline, &timelines->all)
		vec_free(&timeline->moments);
	vec_free(&timelines->all);
	map_free(&timelines->by_id);
}

struct tasks *tasks_create(struct space_log *log, bool track_names)
{
	struct tasks *tasks = xcalloc(1, sizeof *tasks);
	tasks->log = log;
	tasks->track_names = track_names;
	return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
	if (!tasks)
		return;
	vec_free(&tasks->queue);
	vec_free(&tasks->kernel.moments);
	timelines_free(&tasks->spaces);
	timelines_free(&tasks->names);
	free(tasks);
}

bool tasks_queue(struct tasks *tasks, struct task_change change)
{
	if (tasks->change_count == LIMIT_TASK_RECORDS)
		return false;
	change.sequence = tasks->change_count++;
	vec_push(&tasks->queue, change);
	return true;
}

static void apply_map(struct tasks *tasks, struct timeline *space, const struct task_change *change)
{
	timeline_set(space, change->time,
		     space_log_add(tasks->log, timeline_latest(space).value, change->map));
}

static void apply_fork(struct tasks *tasks, const struct task_change *change)
{
	if (tasks->track_names) {
		struct moment name =
			timeline_latest(timelines_find(&tasks->names, change->fork.parent_tid));
		struct timeline *child = timelines_get(&tasks->names, change->tid);
		if (change->recorded_time || !child->moments.count)
			timeline_set(child, change->time, name.value);
	}
	if (change->pid == change->fork.parent_pid || change->pid != change->tid ||
	    change->fork.synthesized)
		return;
	uint32_t version =
		timeline_latest(timelines_find(&tasks->spaces, change->fork.parent_pid)).value;
	struct timeline *child = timelines_get(&tasks->spaces, change->pid);
	/* Older versions of perf do not flag the forks that they make up, but give them no time. */
	if (!change->recorded_time && child->moments.count)
		return;
	timeline_set(child, change->time, version);
	space_log_forked(tasks->log, version);
}

static void apply_comm(struct tasks *tasks, const struct task_change *change)
{
	if (tasks->track_names)
		timeline_set(timelines_get(&tasks->names, change->tid), change->time,
			     change->comm.selected ? NAME_SELECTED : NAME_REJECTED);
	/* Mappings that have the exec's own time may be the new program's. */
	struct moment last = timeline_latest(timelines_find(&tasks->spaces, change->pid));
	if (change->comm.exec && last.value != EMPTY_VERSION && last.time < change->time)
		timeline_set(timelines_get(&tasks->spaces, change->pid), change->time,
			     EMPTY_VERSION);
}

static void apply(struct tasks *tasks, const struct task_change *change)
{
	switch (change->kind) {
	case CHANGE_MAP:
		apply_map(tasks, timelines_get(&tasks->spaces, change->pid), change);
		break;
	case CHANGE_KERNEL_MAP:
		apply_map(tasks, &tasks->kernel, change);
		break;
	case CHANGE_FORK:
		apply_fork(tasks, change);
		break;
	case CHANGE_COMM:
		apply_comm(tasks, change);
		break;
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct task_change *a = left, *b = right;
	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	if (a->recorded_time != b->recorded_time)
		return COMPARE(a->recorded_time, b->recorded_time);
	return COMPARE(a->sequence, b->sequence);
}

void tasks_advance(struct tasks *tasks, uint64_t time)
{
	vec_sort(&tasks->queue, compare_changes);
	size_t waiting = 0;
	vec_for_each(change, &tasks->queue) {
		if (change->time < time)
			apply(tasks, change);
		else
			tasks->queue.items[waiting++] = *change;
	}
	tasks->queue.count = waiting;
	if (time == UINT64_MAX)
		vec_free(&tasks->queue);
}

uint64_t tasks_space_id(const struct tasks *tasks, int32_t pid, uint64_t time)
{
	return space_id_of(timeline_at(timelines_find(&tasks->spaces, pid), time).value,
			   timeline_at(&tasks->kernel, time).value);
}

enum thread_name tasks_thread_name(const struct tasks *tasks, int32_t tid, uint64_t time)
{
	return timeline_at(timelines_find(&tasks->names, tid), time).value;
}
