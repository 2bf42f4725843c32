# Tests. Each tests/unit/NAME.c is a cmocka program, each tests/tools/NAME.c a program that the
# command-line tests call, and tests/support/ is linked into both.

SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
SUPPORT_ARCHIVE := $(BUILD)/libsupport.a

.PHONY: test test-programs run-tests

$(SUPPORT_ARCHIVE): $(SUPPORT_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

test-programs: $(BUILD)/hsdb $(UNIT_TESTS) $(TEST_TOOLS)

run-tests: test-programs
	BUILD=$(abspath $(BUILD)) tests/run $(wildcard tests/cli/*.bats) $(UNIT_TESTS)

test:
	tools/setup/install-packages build test
	$(MAKE) -j$$(nproc) run-tests

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

# The tests in which ingest or a query starts threads.
THREADED_TESTS = $(patsubst %,tests/cli/%.bats,callers chains check compat diff history hits html) \
	$(addprefix $(BUILD)/tests/unit/,base recording_spaces store)

.PHONY: test-sanitized test-threads run-threaded-tests test-debian test-musl

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/asan CFLAGS='-O1 -g $(SANITIZE)' run-tests

test-threads:
	$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' run-threaded-tests

# gcc 12's ThreadSanitizer cannot start where the kernel randomises more than 28 bits of an address.
run-threaded-tests: test-programs
	BUILD=$(abspath $(BUILD)) setarch --addr-no-randomize tests/run $(THREADED_TESTS)

SUITE ?= trixie

test-debian:
	tests/debian/run $(SUITE)

test-musl:
	+tools/setup/check-musl $(BUILD)/musl
