# Cached comparisons are stamped with a checksum of the code that makes them, so none goes stale.

METHOD_SOURCES := $(sort $(wildcard $(addsuffix /*.[ch],base model disasm \
	$(addprefix query/,view stats pair compare findings))))

$(BUILD)/obj/method_version.c: $(METHOD_SOURCES)
	@mkdir -p $(@D)
	@cat $^ | cksum | sed 's/.*/const char method_version[] = "&";/' >$@

$(BUILD)/obj/method_version.o: $(BUILD)/obj/method_version.c $(BUILD)/flags
	$(COMPILE) -c -o $@ $<

$(ARCHIVE): $(BUILD)/obj/method_version.o
