# `make` builds build/hsdb and installs nothing. The other targets are in mk/.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := lmdb liblz4 libzstd libdw libelf capstone libxxhash
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
library_cflags := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
library_libs := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null)

# What the source needs, whatever CFLAGS says. WERROR=1 makes warnings errors.
SOURCE_FLAGS = -std=gnu2x -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DHSDB_VERSION='"$(VERSION)"' \
	$(library_cflags) $(WARNINGS) $(if $(WERROR),-Werror)
COMPILE = $(CC) $(SOURCE_FLAGS) -pthread $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) -Wl,--as-needed $(LDFLAGS)
LIBS = $(library_libs) -ldeflate -liberty -lm $(LDLIBS)

# Everything but the command itself goes into one archive, which tests and benchmarks link too.
LIB_SOURCES := $(sort $(shell find base model disasm store ingest query -name '*.c'))
TOOL_SOURCES := $(wildcard tools/cli/*.c tools/cmd/*.c tools/measure/*.c tools/record/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/obj/%.o)
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=$(BUILD)/obj/%.o)
ARCHIVE := $(BUILD)/libhsdb.a

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/hsdb

$(BUILD)/hsdb: $(TOOL_OBJECTS) $(ARCHIVE)
	$(LINK) -o $@ $^ $(LIBS)

$(ARCHIVE): $(LIB_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

# Objects depend on a file that changes whenever their flags do.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(LINK) $(LIBS)
%/flags: FORCE
	@mkdir -p $(@D)
	@printenv FLAGS | cmp -s - $@ || printenv FLAGS >$@

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
