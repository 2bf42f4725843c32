/*
 * Follows keys through a series. The links are swept, one in memory at a time, until none leads to
 * a key that is not reached yet. A row that one side lacks leads to all such rows with its
 * signature, in any link, and so across builds that did not sample it.
 */
#include "query/series/tracks.h"

#include "base/intern.h"

/* How the link that is being read lists a key on one of its sides. */
enum mention { MENTION_NONE, MENTION_UNPAIRED, MENTION_PAIRED };

/* A key of one build, or a signature, that has been reached. */
struct track_node {
	struct track_key key;
	uint32_t parent; /* a set's root is its lowest node */
	uint32_t track;
	uint8_t mentions[SIDE_COUNT];
};

/* The nodes of one build, or the signatures. */
struct reached {
	struct map by_key;
	VEC(uint32_t) nodes;	    /* by track, after tracks_follow() */
	VEC(struct track_key) keys; /* of those, after tracks_follow() */
};

struct link_state {
	size_t seen;		      /* the nodes that it could lead from, when it was last read */
	VEC(struct track_step) steps; /* by track, after tracks_follow() */
	VEC(uint32_t) step_nodes;
};

struct tracks {
	struct series *series;
	VEC(struct track_node) nodes;
	struct reached *builds, signatures;
	struct link_state *links;
	size_t count;
	struct key_filter filter; /* has all that was reached */
	struct intern texts;
};

struct tracks *tracks_create(struct series *series)
{
	struct tracks *tracks = xcalloc(1, sizeof *tracks);
	tracks->series = series;
	tracks->builds = xcalloc(series->builds.count, sizeof *tracks->builds);
	tracks->links = xcalloc(series->links.count, sizeof *tracks->links);
	return tracks;
}

static void reached_free(struct reached *reached)
{
	map_free(&reached->by_key);
	vec_free(&reached->nodes);
	vec_free(&reached->keys);
}

void tracks_destroy(struct tracks *tracks)
{
	if (!tracks)
		return;
	for (size_t i = 0; i < tracks->series->builds.count; i++)
		reached_free(&tracks->builds[i]);
	for (size_t i = 0; i < tracks->series->links.count; i++) {
		vec_free(&tracks->links[i].steps);
		vec_free(&tracks->links[i].step_nodes);
	}
	reached_free(&tracks->signatures);
	vec_free(&tracks->nodes);
	intern_free(&tracks->texts);
	free(tracks->builds);
	free(tracks->links);
	free(tracks);
}

static uint32_t root_of(struct tracks *tracks, uint32_t node)
{
	struct track_node *nodes = tracks->nodes.items;
	while (nodes[node].parent != node)
		node = nodes[node].parent = nodes[nodes[node].parent].parent;
	return node;
}

/* Adds the key if it is new, and joins it with the node `with` unless that is NO_INDEX. */
static void reach(struct tracks *tracks, struct reached *where, struct track_key key, uint32_t with)
{
	uint32_t fresh = (uint32_t)tracks->nodes.count;
	uint32_t node = map_get_or_put(&where->by_key, key.key, fresh);
	if (node == fresh) {
		key_filter_add(&tracks->filter, key.key);
		key.name = intern_text(&tracks->texts, key.name);
		vec_push(&tracks->nodes, (struct track_node){key, node, .track = NO_INDEX});
		vec_push(&where->nodes, node);
	}
	if (with != NO_INDEX) {
		uint32_t one = root_of(tracks, node), other = root_of(tracks, with);
		tracks->nodes.items[MAX(one, other)].parent = MIN(one, other);
	}
}

void tracks_add(struct tracks *tracks, size_t run, struct track_key key, const uint64_t *with)
{
	struct reached *build = &tracks->builds[tracks->series->runs[run].build];
	reach(tracks, build, key, with ? map_get(&build->by_key, *with) : NO_INDEX);
}

/* A link that is being read. */
struct link_visit {
	struct tracks *tracks;
	const struct series_link *link;
	struct link_state *state;
	struct reached *sides[SIDE_COUNT];
	bool signs; /* whether signatures count */
};

static size_t count_reached(const struct link_visit *visit)
{
	return visit->sides[SIDE_OLD]->nodes.count + visit->sides[SIDE_NEW]->nodes.count +
	       visit->tracks->signatures.nodes.count;
}

/* Notes the row in the nodes that have its keys, and returns one of its members' or NO_INDEX. */
static uint32_t mention_row(const struct link_visit *visit, const struct summary_row *row)
{
	uint32_t member = NO_INDEX;
	enum mention mention = row->status <= PAIR_CHANGED ? MENTION_PAIRED : MENTION_UNPAIRED;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < row->key_count[side]; i++) {
			for (enum side home = SIDE_OLD; home < SIDE_COUNT; home++) {
				uint32_t node =
					map_get(&visit->sides[home]->by_key, row->keys[side][i]);
				if (node == NO_INDEX)
					continue;
				visit->tracks->nodes.items[node].mentions[side] = mention;
				member = home == side ? node : member;
			}
		}
	}
	if (member == NO_INDEX && visit->signs && mention == MENTION_UNPAIRED)
		member = map_get(&visit->tracks->signatures.by_key, row->signature);
	return member;
}

static void join_row(const struct link_visit *visit, const struct summary_row *row, uint32_t member)
{
	struct tracks *tracks = visit->tracks;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const char *name =
			row->names[side] ? row->names[side] : tracks->nodes.items[member].key.name;
		for (size_t i = 0; i < row->key_count[side]; i++)
			reach(tracks, visit->sides[side],
			      (struct track_key){row->keys[side][i], name}, member);
	}
	if (row->status > PAIR_CHANGED && visit->signs)
		reach(tracks, &tracks->signatures, (struct track_key){.key = row->signature},
		      member);
}

static void add_step(const struct link_visit *visit, const struct summary_row *row, uint32_t member)
{
	const struct edited_line *edits =
		edited_lines_copy(row->edits, row->edit_count, &visit->tracks->texts);
	vec_push(&visit->state->steps, (struct track_step){0, row->status, edits, row->edit_count});
	vec_push(&visit->state->step_nodes, member);
}

/*
 * A key that the link does not list is the same on both sides. So is one that only the other side's
 * run sampled, as far as can be told, if this side's build has more runs that may have sampled it.
 */
static void pass_unlisted(const struct link_visit *visit, enum side side)
{
	struct tracks *tracks = visit->tracks;
	for (size_t i = 0; i < visit->sides[side]->nodes.count; i++) {
		uint32_t index = visit->sides[side]->nodes.items[i];
		const struct track_node *node = &tracks->nodes.items[index];
		enum side silent = node->mentions[SIDE_OLD] == MENTION_NONE ? SIDE_OLD : SIDE_NEW;
		bool has_more =
			tracks->series->builds.items[visit->link->builds[silent]].run_count > 1;
		if (node->mentions[silent] == MENTION_NONE &&
		    node->mentions[!silent] <= (has_more ? MENTION_UNPAIRED : MENTION_NONE))
			reach(tracks, visit->sides[!side], node->key, index);
	}
}

/* `joins` is false for a link between builds that are both known, which only tells statuses. */
static void read_rows(const struct link_visit *visit, const struct pair_summary *summary,
		      bool joins)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		vec_for_each(node, &visit->sides[side]->nodes)
			memset(visit->tracks->nodes.items[*node].mentions, 0, SIDE_COUNT);
	visit->state->steps.count = visit->state->step_nodes.count = 0;
	vec_for_each(row, &summary->rows) {
		uint32_t member = mention_row(visit, row);
		if (member == NO_INDEX)
			continue;
		if (joins) {
			join_row(visit, row, member);
			mention_row(visit, row);
		}
		if (row->status == PAIR_MOVED || row->status == PAIR_CHANGED)
			add_step(visit, row, member);
	}
}

static struct error *visit_link(struct tracks *tracks, size_t index, bool *visited)
{
	struct series *series = tracks->series;
	const struct series_link *link = &series->links.items[index];
	struct link_visit visit = {
		.tracks = tracks,
		.link = link,
		.state = &tracks->links[index],
		.sides = {&tracks->builds[link->builds[SIDE_OLD]],
			  &tracks->builds[link->builds[SIDE_NEW]]},
		.signs = series->builds.count > 2,
	};
	if (visit.state->seen == count_reached(&visit))
		return NULL;
	*visited = true;
	static const struct pair_summary all_same = {0};
	const struct pair_summary *summary = &all_same;
	size_t filtered_with = 0;
	/* The rows are read again if that reached more, to see how they list it. */
	do {
		if (!link->is_idle && filtered_with != tracks->filter.bits_set)
			TRY(summaries_get(&series->summaries, series_link_question(series, index),
					  &tracks->filter, &summary));
		filtered_with = tracks->filter.bits_set;
		visit.state->seen = count_reached(&visit);
		read_rows(&visit, summary, link->is_first);
		if (link->is_first && visit.state->seen == count_reached(&visit)) {
			pass_unlisted(&visit, SIDE_OLD);
			pass_unlisted(&visit, SIDE_NEW);
		}
	} while (visit.state->seen != count_reached(&visit));
	return NULL;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct track_node *nodes = context;
	const struct track_node *a = &nodes[*(const uint32_t *)left],
				*b = &nodes[*(const uint32_t *)right];
	return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->key.key, b->key.key);
}

static int compare_step_tracks(const void *left, const void *right)
{
	return COMPARE(((const struct track_step *)left)->track,
		       ((const struct track_step *)right)->track);
}

static int compare_steps(const void *left, const void *right, void *context)
{
	const struct track_step *steps = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return steps[a].track != steps[b].track ? COMPARE(steps[a].track, steps[b].track)
						: COMPARE(a, b);
}

/* Sorts by track, and keeps the order of the rows within one. */
static void sort_steps(const struct tracks *tracks, struct link_state *state)
{
	size_t count = state->steps.count;
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof *order),
			   *nodes = xcalloc(count, sizeof *nodes);
	AUTO_FREE struct track_step *steps = xcalloc(count, sizeof *steps);
	for (uint32_t i = 0; i < count; i++) {
		order[i] = i;
		nodes[i] = state->step_nodes.items[i];
		steps[i] = state->steps.items[i];
		steps[i].track = tracks->nodes.items[nodes[i]].track;
	}
	sort_array_with(order, count, sizeof *order, compare_steps, steps);
	for (size_t i = 0; i < count; i++) {
		state->steps.items[i] = steps[order[i]];
		state->step_nodes.items[i] = nodes[order[i]];
	}
}

static void number_tracks(struct tracks *tracks)
{
	struct track_node *nodes = tracks->nodes.items;
	tracks->count = 0;
	for (uint32_t i = 0; i < tracks->nodes.count; i++) {
		uint32_t root = root_of(tracks, i);
		nodes[i].track = root == i ? (uint32_t)tracks->count++ : nodes[root].track;
	}
	for (size_t i = 0; i < tracks->series->builds.count; i++) {
		struct reached *build = &tracks->builds[i];
		sort_array_with(build->nodes.items, build->nodes.count, sizeof(uint32_t),
				compare_nodes, nodes);
		build->keys.count = 0;
		vec_for_each(node, &build->nodes)
			vec_push(&build->keys, nodes[*node].key);
	}
	for (size_t i = 0; i < tracks->series->links.count; i++)
		sort_steps(tracks, &tracks->links[i]);
}

struct error *tracks_follow(struct tracks *tracks)
{
	size_t count = tracks->series->links.count;
	AUTO_FREE VEC(struct question) questions = {0};
	for (size_t i = 0; i < count; i++)
		if (!tracks->series->links.items[i].is_idle)
			vec_push(&questions, series_link_question(tracks->series, i));
	summaries_expect(&tracks->series->summaries, questions.items, questions.count);
	for (bool visited = true, backward = false; visited; backward = !backward) {
		visited = false;
		for (size_t i = 0; i < count; i++)
			TRY(visit_link(tracks, backward ? count - 1 - i : i, &visited));
	}
	number_tracks(tracks);
	return NULL;
}

size_t tracks_count(const struct tracks *tracks)
{
	return tracks->count;
}

uint32_t tracks_find(const struct tracks *tracks, size_t run, uint64_t key)
{
	uint32_t node = map_get(&tracks->builds[tracks->series->runs[run].build].by_key, key);
	return node == NO_INDEX ? NO_INDEX : tracks->nodes.items[node].track;
}

/* The place of the build's first node whose track is `track` or later. */
static size_t first_node_from(const struct tracks *tracks, const struct reached *build,
			      uint32_t track)
{
	size_t low = 0;
	for (size_t high = build->keys.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (tracks->nodes.items[build->nodes.items[middle]].track < track)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct track_key *tracks_keys(const struct tracks *tracks, uint32_t track, size_t run,
				    size_t *count)
{
	const struct reached *build = &tracks->builds[tracks->series->runs[run].build];
	size_t start = first_node_from(tracks, build, track);
	*count = first_node_from(tracks, build, track + 1) - start;
	return *count ? &build->keys.items[start] : NULL;
}

const struct track_step *tracks_steps(const struct tracks *tracks, uint32_t track, uint32_t link,
				      size_t *count)
{
	const struct link_state *state = &tracks->links[link];
	const struct track_step *steps = state->steps.items;
	size_t start = lower_bound(steps, state->steps.count, sizeof *steps,
				   &(struct track_step){.track = track}, compare_step_tracks);
	for (*count = 0;
	     start + *count < state->steps.count && steps[start + *count].track == track;)
		++*count;
	return *count ? &steps[start] : NULL;
}
