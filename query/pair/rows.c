/* Rows come in the order of their first old item; those without one follow, by their new item. */
#include "query/pair/rows.h"

#include <assert.h>
#include <string.h>

static int compare_members(const void *left, const void *right, void *context)
{
	const struct item *items = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return items[a].events != items[b].events ? COMPARE(items[b].events, items[a].events)
						  : COMPARE(a, b);
}

static void fill_members(const struct matcher *matcher, enum side side,
			 const struct pair_rows *result, struct pair_row *rows, struct arena *arena)
{
	uint32_t *members = ARENA_NEW(arena, uint32_t, matcher->counts[side]);
	AUTO_FREE uint32_t *ends = xcalloc(result->count, sizeof *ends);
	for (uint32_t row = 0, used = 0; row < result->count;
	     used += rows[row++].member_count[side])
		ends[row] = used;
	for (uint32_t i = 0; i < matcher->counts[side]; i++)
		members[ends[result->row_of[side][i]]++] = i;
	for (size_t row = 0; row < result->count; row++) {
		uint32_t count = rows[row].member_count[side];
		uint32_t *first = members + ends[row] - count;
		if (count > 1)
			sort_array_with(first, count, sizeof *first, compare_members,
					matcher->items[side]);
		if (count)
			rows[row].members[side] = first;
		else
			rows[row].status = side == SIDE_OLD ? PAIR_NEW_ONLY : PAIR_OLD_ONLY;
	}
}

struct pair_row *rows_of_groups(const struct matcher *matcher, struct arena *arena,
				struct pair_rows *ret)
{
	*ret = (struct pair_rows){0};
	AUTO_FREE uint32_t *row_of_group = xcalloc(matcher->group_count, sizeof *row_of_group);
	memset(row_of_group, 0xff, matcher->group_count * sizeof *row_of_group);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint32_t *row_of = ARENA_NEW(arena, uint32_t, matcher->counts[side]);
		for (uint32_t i = 0; i < matcher->counts[side]; i++) {
			uint32_t group = matcher->items[side][i].group;
			if (group != NO_INDEX && row_of_group[group] == NO_INDEX)
				row_of_group[group] = (uint32_t)ret->count++;
			row_of[i] =
				group == NO_INDEX ? (uint32_t)ret->count++ : row_of_group[group];
		}
		ret->row_of[side] = row_of;
	}
	struct pair_row *rows = ARENA_NEW(arena, struct pair_row, ret->count);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < matcher->counts[side]; i++)
			rows[ret->row_of[side][i]].member_count[side]++;
		fill_members(matcher, side, ret, rows, arena);
	}
	/* Every item is in exactly one row. */
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t members = 0;
		for (size_t row = 0; row < ret->count; row++)
			for (uint32_t i = 0; i < rows[row].member_count[side]; i++, members++)
				assert(ret->row_of[side][rows[row].members[side][i]] == row);
		assert(members == matcher->counts[side]);
	}
	ret->rows = rows;
	return rows;
}
