/* Sums the spots of an event by function. */
#include "model/function_total.h"

#include "base/hash.h"

int function_total_order(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;
	return a->name_hash != b->name_hash ? COMPARE(a->name_hash, b->name_hash)
					    : COMPARE(a->module, b->module);
}

void function_totals_fold(function_total_vec *totals)
{
	vec_sort(totals, function_total_order);
	size_t kept = 0;
	vec_for_each(total, totals) {
		if (kept && function_total_order(&totals->items[kept - 1], total) == 0) {
			totals->items[kept - 1].samples += total->samples;
			totals->items[kept - 1].events += total->events;
		} else {
			totals->items[kept++] = *total;
		}
	}
	totals->count = kept;
}

void function_totals_derive(const struct event_profile *event, const struct module *modules,
			    function_total_vec *totals)
{
	totals->count = 0;
	const struct function *last = NULL;
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		const struct function *function =
			module_function_at(&modules[spot->at.module], spot->at.address);
		if (!function || function != last) {
			bool named = function && function->display;
			vec_push(totals,
				 (struct function_total){named ? hash_text(function->display) : 0,
							 .module = spot->at.module});
		}
		totals->items[totals->count - 1].samples += spot->samples;
		totals->items[totals->count - 1].events += spot->events;
		last = function;
	}
	function_totals_fold(totals);
}
