# Formatting and static checks. `make tidy FILES='a.c b.c'` checks only those.

ALL_FILES := $(shell git ls-files --cached --others --exclude-standard 2>/dev/null)
# The programs in tests/programs/changes/ are input for a benchmark, and in their own style.
FILES ?= $(filter-out tests/programs/changes/%,$(wildcard $(filter %.c %.h %.cc,$(ALL_FILES))))
SCRIPTS = $(shell grep -lE '^\#!/.*\b(ba)?sh\b|^\#!/.*bats' $(wildcard $(ALL_FILES)) /dev/null) \
	$(filter %.bash,$(ALL_FILES))

.PHONY: lint format format-check include-check tag-check tidy shellcheck

lint: format-check include-check tag-check shellcheck tidy

format:
	@clang-format -i $(FILES)

format-check:
	@clang-format --dry-run --Werror $(FILES)

include-check:
	@tools/setup/check-includes $(FILES)

tag-check:
	@tools/setup/check-tags $(FILES)

shellcheck:
	@shellcheck -x $(sort $(SCRIPTS))

tidy: $(addprefix tidy/,$(filter %.c,$(FILES)))

# The analyser follows this many states from each function. Its default of 225,000 takes four times
# as long, nearly all of it spent unrolling the loops of a few large functions.
ANALYSER_BUDGET ?= 50000

tidy/%:
	@out=$$(clang-tidy --quiet $* -- $(SOURCE_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_BUDGET) 2>&1) || { echo "$$out"; exit 1; }
