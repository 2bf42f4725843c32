/* A bounds-checked walk over LMDB's data format 1, which all of LMDB 0.9 writes. */
#include "store/lmdb/pages.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"

#define LMDB_MAGIC 0xBEEFC0DE
#define NO_PAGE SIZE_MAX

enum {
	LMDB_FORMAT = 1,
	PAGE_BRANCH = 1,
	PAGE_LEAF = 2,
	PAGE_OVERFLOW = 4,
	PAGE_META = 8,
	NODE_IN_OVERFLOW = 1,
	TREE_INTEGER_KEYS = 8,
	TREE_ORDER_FLAGS = 0x7e,
	META_PAGES = 2,
	MIN_PAGE_SIZE = 512,
	MAX_PAGE_SIZE = 0x10000,
	MAX_DEPTH = 32,
	/* Up to here a walk of the whole tree costs a few milliseconds. */
	SMALL_TREE_ENTRIES = 4096,
	/* Pages that one transaction took and freed are never written, so a file can end early. */
	MAX_UNWRITTEN_PAGES = 1 << 17,
};

struct page_header {
	size_t number;
	uint16_t pad, flags;
	union {
		struct {
			uint16_t lower, upper; /* the free space between offsets and nodes */
		};
		uint32_t page_count; /* of an overflow value */
	};
};

struct tree {
	uint32_t page_size; /* in the free list's tree only */
	uint16_t flags, depth;
	size_t branch_pages, leaf_pages, overflow_pages, entries, root;
};

struct meta_page {
	struct page_header header;
	uint32_t magic, version;
	uintptr_t address;
	size_t map_size;
	struct tree free, main;
	size_t last_page, transaction;
};

struct node_header {
	uint16_t low, high, flags, key_size;
};

static bool read_at(int fd, void *bytes, size_t size, size_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* A writer may be replacing it, so read until two copies agree. */
static bool read_meta(int fd, size_t offset, struct meta_page *ret)
{
	unsigned char first[sizeof *ret], second[sizeof *ret];
	do {
		if (!read_at(fd, first, sizeof first, offset) ||
		    !read_at(fd, second, sizeof second, offset))
			return false;
	} while (memcmp(first, second, sizeof first) != 0);
	memcpy(ret, first, sizeof *ret);
	return true;
}

static bool is_meta(const struct meta_page *meta)
{
	uint32_t size = meta->free.page_size;
	return meta->header.flags & PAGE_META && meta->magic == LMDB_MAGIC &&
	       meta->version == LMDB_FORMAT && size >= MIN_PAGE_SIZE && size <= MAX_PAGE_SIZE &&
	       !(size & (size - 1));
}

static const char *read_latest(int fd, struct meta_page *ret, size_t *file_size)
{
	static const char cut[] = "data.mdb is cut short";
	struct meta_page metas[META_PAGES];
	if (!read_meta(fd, 0, &metas[0]))
		return cut;
	if (!is_meta(&metas[0]))
		return "data.mdb does not start as an LMDB file does";
	size_t page_size = metas[0].free.page_size;
	struct stat status;
	if (!read_meta(fd, page_size, &metas[1]) || fstat(fd, &status) != 0)
		return cut;
	*file_size = (size_t)status.st_size;
	size_t latest = metas[1].transaction > metas[0].transaction;
	*ret = metas[latest];
	if (!is_meta(&metas[1]) || metas[1].free.page_size != page_size ||
	    ret->transaction % META_PAGES != latest)
		return "one of LMDB's meta pages is malformed";
	return ret->last_page > *file_size / page_size + MAX_UNWRITTEN_PAGES ? cut : NULL;
}

const char *pages_summarize(int fd, struct pages_summary *ret)
{
	struct meta_page meta = {0};
	const char *flaw = read_latest(fd, &meta, &ret->file_size);
	ret->transaction = meta.transaction;
	return flaw;
}

/* The magic number and the format's version follow the page header, whose size has changed. */
const char *pages_other_format(int fd)
{
	enum { HEADER_WORDS_32_BIT = 3, HEADER_WORDS_64_BIT = 4, HEADER_WORDS_LMDB_1 = 6 };
	uint32_t words[HEADER_WORDS_LMDB_1 + 1];
	struct meta_page first, second;
	if (!read_at(fd, words, sizeof words, 0) || !read_meta(fd, 0, &first))
		return NULL;
	/* One flipped bit does not make another format: both pages must say so. */
	if (first.magic == LMDB_MAGIC)
		return first.version != LMDB_FORMAT &&
				       read_meta(fd, first.free.page_size, &second) &&
				       second.magic == LMDB_MAGIC && second.version == first.version
			       ? "an LMDB other than 0.9"
			       : NULL;
	if (words[HEADER_WORDS_LMDB_1] == LMDB_MAGIC)
		return "LMDB 1.0 or later";
	if (words[HEADER_WORDS_32_BIT] == LMDB_MAGIC || words[HEADER_WORDS_64_BIT] == LMDB_MAGIC)
		return "an LMDB of another word size";
	return NULL;
}

struct page_walk {
	int fd;
	size_t page_size, page_count, file_size;
	unsigned char *claimed; /* a bit per page */
	bool everything, in_free_list;
};

struct node {
	const unsigned char *key, *data;
	size_t key_size, data_size; /* the size of a value, wherever it is */
	size_t page;		    /* a branch's child, a leaf's overflow value, or NO_PAGE */
};

static bool claim(struct page_walk *walk, size_t first, size_t count)
{
	if (first < META_PAGES || first >= walk->page_count || count > walk->page_count - first)
		return false;
	for (size_t page = first; page < first + count; page++) {
		unsigned char bit = (unsigned char)(1U << page % 8);
		if (walk->claimed[page / 8] & bit)
			return false;
		walk->claimed[page / 8] |= bit;
	}
	return true;
}

/* Returns the bytes that the node takes, or 0 if it is malformed. */
static size_t parse_node(const unsigned char *bytes, size_t room, bool is_leaf, struct node *ret)
{
	struct node_header header;
	if (room < sizeof header)
		return 0;
	memcpy(&header, bytes, sizeof header);
	uint64_t number = header.low | (uint64_t)header.high << 16;
	bool overflows = is_leaf && header.flags == NODE_IN_OVERFLOW;
	uint64_t size = sizeof header + header.key_size;
	size += overflows ? sizeof ret->page : is_leaf ? number : 0;
	if (size > room || (is_leaf && header.flags && !overflows))
		return 0;
	*ret = (struct node){bytes + sizeof header, bytes + sizeof header + header.key_size,
			     header.key_size, (size_t)number, NO_PAGE};
	if (overflows)
		memcpy(&ret->page, ret->data, sizeof ret->page);
	else if (!is_leaf)
		ret->page = (size_t)(number | (uint64_t)header.flags << 32);
	return (size_t)(size + size % 2);
}

typedef VEC(struct node) node_vec;

/* LMDB keeps a page's nodes packed at its end, so they must tile that exactly. */
static bool parse_page(const struct page_walk *walk, const unsigned char *page, size_t number,
		       bool is_leaf, node_vec *nodes)
{
	struct page_header header;
	memcpy(&header, page, sizeof header);
	if (header.number != number || header.flags != (is_leaf ? PAGE_LEAF : PAGE_BRANCH) ||
	    header.lower <= sizeof header || header.lower % 2 || header.lower > header.upper ||
	    header.upper > walk->page_size)
		return false;
	AUTO_FREE VEC(uint64_t) extents = {0};
	for (size_t at = sizeof header; at < header.lower; at += sizeof(uint16_t)) {
		uint16_t start;
		memcpy(&start, page + at, sizeof start);
		struct node node;
		size_t size =
			start < walk->page_size
				? parse_node(page + start, walk->page_size - start, is_leaf, &node)
				: 0;
		if (!size)
			return false;
		vec_push(nodes, node);
		vec_push(&extents, (uint64_t)start << 32 | size);
	}
	vec_sort(&extents, compare_u64);
	uint64_t end = header.upper;
	vec_for_each(extent, &extents) {
		if (*extent >> 32 != end)
			return false;
		end += (uint32_t)*extent;
	}
	return end == walk->page_size;
}

static bool check_overflow(struct page_walk *walk, const struct node *node)
{
	struct page_header header;
	if (node->page >= walk->page_count)
		return false;
	size_t start = node->page * walk->page_size;
	return read_at(walk->fd, &header, sizeof header, start) && header.number == node->page &&
	       header.flags == PAGE_OVERFLOW && claim(walk, node->page, header.page_count) &&
	       sizeof header + node->data_size <= header.page_count * walk->page_size &&
	       start + sizeof header + node->data_size <= walk->file_size;
}

/* A value of the free list is a count and that many page numbers, falling. */
static bool claim_free_pages(struct page_walk *walk, const struct node *node)
{
	if (node->data_size < sizeof(size_t))
		return false;
	AUTO_FREE size_t *list = xmalloc(node->data_size);
	if (node->page == NO_PAGE)
		memcpy(list, node->data, node->data_size);
	else if (!read_at(walk->fd, list, node->data_size,
			  node->page * walk->page_size + sizeof(struct page_header)))
		return false;
	if (list[0] >= node->data_size / sizeof *list)
		return false;
	for (size_t i = 1; i <= list[0]; i++)
		if (!claim(walk, list[i], 1) || (i > 1 && list[i] > list[i - 1]))
			return false;
	return true;
}

static int compare_bytes(const unsigned char *left, size_t left_size, const struct node *right)
{
	int order = memcmp(left, right->key, MIN(left_size, right->key_size));
	return order ? order : COMPARE(left_size, right->key_size);
}

static int compare_key_to_node(const void *item, const void *node)
{
	const struct key *key = item;
	return compare_bytes(key->bytes, key->size, node);
}

static bool precedes(const struct page_walk *walk, const struct node *left,
		     const struct node *right)
{
	if (!walk->in_free_list)
		return compare_bytes(left->key, left->key_size, right) < 0;
	size_t a, b;
	memcpy(&a, left->key, sizeof a);
	memcpy(&b, right->key, sizeof b);
	return a < b;
}

/* A subtree. Its keys are from `low` up to `high`, either of which may be NULL. */
struct subtree {
	size_t page;
	unsigned height;
	const struct node *low, *high;
	const struct key *keys; /* those to be written that fall in it */
	size_t key_count;
};

static bool keys_in_order(const struct page_walk *walk, const struct subtree *visit,
			  const node_vec *nodes)
{
	/* A branch's first key is not used. */
	size_t first = visit->height > 1;
	for (size_t i = first; i < nodes->count; i++) {
		const struct node *node = &nodes->items[i];
		if (walk->in_free_list ? node->key_size != sizeof(size_t)
				       : !node->key_size || node->key_size > KEY_MAX_SIZE)
			return false;
		if ((i > first && !precedes(walk, node - 1, node)) ||
		    (visit->low && precedes(walk, node, visit->low)) ||
		    (visit->high && !precedes(walk, node, visit->high)))
			return false;
	}
	return true;
}

static bool check_page(struct page_walk *walk, const struct subtree *visit);

/* The number of the visit's keys that fall before child `index`, which may be past the last. */
static size_t keys_before(const struct subtree *visit, const node_vec *nodes, size_t index)
{
	if (index >= nodes->count)
		return visit->key_count;
	return index ? lower_bound(visit->keys, visit->key_count, sizeof *visit->keys,
				   &nodes->items[index], compare_key_to_node)
		     : 0;
}

static bool check_children(struct page_walk *walk, const struct subtree *visit,
			   const node_vec *nodes)
{
	for (size_t i = 0; i < nodes->count; i++) {
		const struct node *node = &nodes->items[i];
		struct subtree child = {node->page, visit->height - 1, i ? node : visit->low,
					.high = i + 1 < nodes->count ? node + 1 : visit->high};
		if (!walk->everything) {
			/* A deletion may move nodes to or from a neighbour. */
			if (keys_before(visit, nodes, i ? i - 1 : 0) ==
			    keys_before(visit, nodes, i + 2))
				continue;
			size_t first = keys_before(visit, nodes, i);
			child.keys = visit->keys + first;
			child.key_count = keys_before(visit, nodes, i + 1) - first;
		}
		if (!check_page(walk, &child))
			return false;
	}
	return true;
}

static bool check_page(struct page_walk *walk, const struct subtree *visit)
{
	AUTO_FREE unsigned char *page = xmalloc(walk->page_size);
	AUTO_FREE node_vec nodes = {0};
	if (!claim(walk, visit->page, 1) ||
	    !read_at(walk->fd, page, walk->page_size, visit->page * walk->page_size) ||
	    !parse_page(walk, page, visit->page, visit->height == 1, &nodes) ||
	    !keys_in_order(walk, visit, &nodes))
		return false;
	if (visit->height > 1)
		return check_children(walk, visit, &nodes);
	vec_for_each(node, &nodes) {
		if (node->page != NO_PAGE && !check_overflow(walk, node))
			return false;
		if (walk->in_free_list && !claim_free_pages(walk, node))
			return false;
	}
	return true;
}

static bool check_tree(struct page_walk *walk, const struct tree *tree, const struct key *keys,
		       size_t key_count)
{
	if ((tree->flags & TREE_ORDER_FLAGS) != (walk->in_free_list ? TREE_INTEGER_KEYS : 0))
		return false;
	if (tree->root == NO_PAGE)
		return !tree->depth && !tree->entries;
	struct subtree root = {tree->root, tree->depth, .keys = keys, .key_count = key_count};
	return tree->depth && tree->depth <= MAX_DEPTH && check_page(walk, &root);
}

const char *pages_check(int fd, const struct key *keys, size_t key_count)
{
	struct meta_page meta = {0};
	struct page_walk walk = {.fd = fd};
	const char *flaw = read_latest(fd, &meta, &walk.file_size);
	if (flaw)
		return flaw;
	walk.page_size = meta.free.page_size;
	walk.page_count = meta.last_page + 1;
	AUTO_FREE unsigned char *claimed = walk.claimed = xcalloc(walk.page_count / 8 + 1, 1);
	walk.everything = !key_count || meta.main.entries <= SMALL_TREE_ENTRIES;
	if (!check_tree(&walk, &meta.main, keys, key_count))
		return "a page of LMDB's tree is malformed or missing";
	walk.everything = walk.in_free_list = true;
	if (!check_tree(&walk, &meta.free, NULL, 0))
		return "LMDB's list of free pages is malformed or missing";
	return NULL;
}
