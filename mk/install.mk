# The man page, the completions, `make install` and `uninstall`, and the Debian package.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/hsdb
FLEETDIR ?= $(PREFIX)/share/hsdb
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
# Debian's zsh does not look in /usr/share/zsh/site-functions.
ZSHDIR ?= $(PREFIX)/share/zsh/$(if $(wildcard $(PREFIX)/share/zsh/vendor-completions),vendor-completions,site-functions)
INSTALL ?= install

DESCRIBE := $(BUILD)/describe
DESCRIBE_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tools/setup/*.c)) \
	$(filter-out %/tools/cmd/main.o,$(TOOL_OBJECTS))
DESCRIPTIONS := $(BUILD)/hsdb.1 $(BUILD)/hsdb.bash $(BUILD)/hsdb.zsh
DOCS = $(wildcard README.md docs/*.* docs/*/*.*)

.PHONY: install uninstall deb test-package

# With these in `all`, `make && sudo make install` builds nothing as root.
all test-programs: $(DESCRIPTIONS)

$(DESCRIBE): $(DESCRIBE_OBJECTS) $(ARCHIVE)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/hsdb.1: $(DESCRIBE) tools/setup/hsdb.1.in
	$(DESCRIBE) man tools/setup/hsdb.1.in >$@

$(BUILD)/hsdb.bash $(BUILD)/hsdb.zsh: $(BUILD)/hsdb.%: $(DESCRIBE) tools/setup/completion.%
	$(DESCRIBE) $* tools/setup/completion.$* >$@

install: $(BUILD)/hsdb $(DESCRIPTIONS)
	$(INSTALL) -D -m 755 $(BUILD)/hsdb "$(DESTDIR)$(BINDIR)/hsdb"
	$(INSTALL) -D -m 644 $(BUILD)/hsdb.1 "$(DESTDIR)$(MANDIR)/man1/hsdb.1"
	$(INSTALL) -D -m 644 $(BUILD)/hsdb.bash "$(DESTDIR)$(BASHDIR)/hsdb"
	$(INSTALL) -D -m 644 $(BUILD)/hsdb.zsh "$(DESTDIR)$(ZSHDIR)/_hsdb"
	$(INSTALL) -D -m 755 tools/fleet/fill "$(DESTDIR)$(FLEETDIR)/fill"
	$(INSTALL) -m 644 tools/fleet/*.sql "$(DESTDIR)$(FLEETDIR)"
	@for doc in $(DOCS); do $(INSTALL) -D -m 644 $$doc "$(DESTDIR)$(DOCDIR)/$$doc" || exit; done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/hsdb" "$(DESTDIR)$(MANDIR)/man1/hsdb.1" \
		"$(DESTDIR)$(BASHDIR)/hsdb" "$(DESTDIR)$(ZSHDIR)/_hsdb"
	rm -f $(patsubst tools/fleet/%,"$(DESTDIR)$(FLEETDIR)/%",$(wildcard tools/fleet/*))
	@test ! -d "$(DESTDIR)$(FLEETDIR)" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(FLEETDIR)"
	@for doc in $(DOCS); do rm -f "$(DESTDIR)$(DOCDIR)/$$doc" || exit; done
	@test ! -d "$(DESTDIR)$(DOCDIR)" || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

deb: $(BUILD)/hsdb $(DESCRIPTIONS)
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	tools/setup/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

test-package:
	tests/run tests/package.bats
