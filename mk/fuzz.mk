# Fuzzing with clang's libFuzzer. `make fuzz` builds each tests/fuzz/NAME.c into build/fuzz/NAME.
# `make fuzz-NAME SECONDS=600` runs one, growing build/fuzz/NAME.corpus from the folders in SEEDS;
# an input that fails is left as build/fuzz/NAME-crash-*.

FUZZ_CC ?= clang
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -pthread
FUZZ_COMPILE = $(FUZZ_CC) $(SOURCE_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_PROGRAMS := $(FUZZ_NAMES:%=$(FUZZ_BUILD)/%)
FUZZ_RUNS := $(FUZZ_NAMES:%=fuzz-%)
FUZZ_ARCHIVE := $(FUZZ_BUILD)/libhsdb.a
SECONDS := 600

.PHONY: fuzz test-fuzz $(FUZZ_RUNS)

fuzz: $(FUZZ_PROGRAMS)

$(FUZZ_BUILD)/flags: export FLAGS = $(FUZZ_COMPILE) $(LIBS)

$(FUZZ_BUILD)/obj/%.o: %.c $(FUZZ_BUILD)/flags
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -c -o $@ $<

# No target reaches query/, which reads only what the decoders have checked.
$(FUZZ_ARCHIVE): $(patsubst %.c,$(FUZZ_BUILD)/obj/%.o,$(filter-out query/%,$(LIB_SOURCES)))
	@rm -f $@
	@$(AR) rcs $@ $^

$(FUZZ_PROGRAMS): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/obj/tests/fuzz/%.o $(FUZZ_ARCHIVE)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(FUZZ_ARCHIVE) $(LIBS)

$(FUZZ_RUNS): fuzz-%: $(FUZZ_BUILD)/%
	@mkdir -p $<.corpus
	$< -max_total_time=$(SECONDS) -timeout=25 -artifact_prefix=$<- $(FUZZ_OPTIONS) $<.corpus $(SEEDS)

test-fuzz: $(FUZZ_PROGRAMS) $(BUILD)/tests/tools/mkperf
	BUILD=$(abspath $(BUILD)) tests/run tests/fuzz/briefly.bats

-include $(shell find $(FUZZ_BUILD)/obj -name '*.d' 2>/dev/null)
