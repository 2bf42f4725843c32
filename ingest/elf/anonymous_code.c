/*
 * Gives a --binary that nothing asked for to anonymous code that it alone fits: a program that ran
 * from a memfd, or the map of a JIT that had another pid in its container.
 */
#include "base/sort.h"
#include "base/text.h"
#include "ingest/elf/finder.h"
#include "ingest/elf/jit_map.h"

enum { SMALLEST_PAGE = 4096, LARGEST_PAGE = 65536 };

/* Whether that is how a loader would map one of the file's executable segments. */
static bool is_segment_of(const struct elf_file *file, const struct anonymous_mapping *mapping)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		for (uint64_t page = SMALLEST_PAGE;
		     header.p_type == PT_LOAD && header.p_flags & PF_X && page <= LARGEST_PAGE;
		     page *= 4) {
			uint64_t start = header.p_offset / page * page;
			uint64_t end = (header.p_offset + header.p_filesz + page - 1) / page * page;
			if (mapping->offset == start &&
			    mapping->end - mapping->start == end - start)
				return true;
		}
	}
	return false;
}

/* How well a --binary suits a process or a memfd. */
enum suitability { UNSUITED, SUITS_BY_PLACE, SUITS_BY_NAME };

struct offer {
	struct given_binary *given;
	uint32_t target; /* a pid for a JIT map, else the index of a memfd */
	enum suitability suitability;
};

typedef VEC(struct offer) offer_vec;

static void add_offer(offer_vec *offers, struct offer offer)
{
	vec_for_each(known, offers)
		if (known->given == offer.given && known->target == offer.target)
			return;
	vec_push(offers, offer);
}

static void offer_program(struct given_binary *given, const struct mapping_survey *survey,
			  offer_vec *offers)
{
	CLEANUP(elf_file_closep) struct elf_file *file = NULL;
	error_destroy(elf_file_open(given->path, &file));
	vec_for_each(mapping, &survey->anonymous) {
		if (!file || mapping->memfd == NO_INDEX || !is_segment_of(file, mapping))
			continue;
		const char *path =
			survey->memfds.entries.items[mapping->memfd].bytes + strlen(MEMFD_PREFIX);
		AUTO_FREE char *name = xasprintf("%.*s", (int)length_before_deleted(path), path);
		if (given_binary_has_name(given, path_base_name(name)))
			add_offer(offers, (struct offer){given, mapping->memfd, SUITS_BY_NAME});
		else if (!given->asked_for)
			add_offer(offers, (struct offer){given, mapping->memfd, SUITS_BY_PLACE});
	}
}

static void offer_jit_map(struct given_binary *given, const struct mapping_survey *survey,
			  offer_vec *offers)
{
	CLEANUP(symbol_facts_free) struct symbol_facts facts = {0};
	CLEANUP(arena_free) struct arena names = {0};
	CLEANUP(warnings_free) struct warnings repeated = {0};
	error_destroy(jit_map_read(given->path, &names, &facts, &repeated));
	vec_for_each(mapping, &survey->anonymous) {
		size_t next =
			lower_bound(facts.symbols.items, facts.symbols.count,
				    sizeof *facts.symbols.items, &mapping->start, compare_u64);
		if (next < facts.symbols.count && facts.symbols.items[next].address < mapping->end)
			add_offer(offers,
				  (struct offer){given, (uint32_t)mapping->pid,
						 mapping->pid == given->pid ? SUITS_BY_NAME
									    : SUITS_BY_PLACE});
	}
}

static bool is_contested(const offer_vec *offers, const struct offer *offer)
{
	vec_for_each(other, offers) {
		bool same_target = other->target == offer->target &&
				   other->given->is_jit_map == offer->given->is_jit_map;
		if (other != offer && (same_target || other->given == offer->given) &&
		    other->suitability >= offer->suitability)
			return true;
	}
	return false;
}

bool binary_finder_match_anonymous(struct binary_finder *finder, struct mapping_survey *survey)
{
	AUTO_FREE offer_vec offers = {0};
	vec_for_each(given, &finder->given) {
		if (given->is_jit_map && survey->anonymous.count)
			offer_jit_map(given, survey, &offers);
		else if (given->has_code && survey->memfd_files.count)
			offer_program(given, survey, &offers);
	}
	bool matched = false;
	vec_for_each(offer, &offers) {
		struct given_binary *given = offer->given;
		if (is_contested(&offers, offer) ||
		    (given->is_jit_map && offer->suitability == SUITS_BY_NAME))
			continue;
		if (given->is_jit_map)
			given->pid = (int32_t)offer->target;
		else
			survey->memfd_files.items[offer->target] = given->path;
		matched = true;
	}
	return matched;
}
