# `make bench-store RECORDINGS='a.data b.data'` measures a database as it grows to RUNS runs.

RUNS ?= 1000

.PHONY: bench-store

$(BUILD)/store_scale: $(BUILD)/obj/tools/bench/store_scale.o $(ARCHIVE)
	$(LINK) -o $@ $^ $(LIBS)

bench-store: $(BUILD)/store_scale
	@rm -rf $(BUILD)/store_scale.db
	$< $(BUILD)/store_scale.db $(RUNS) $(RECORDINGS)

$(FUZZ_BUILD)/decoders: $(FUZZ_BUILD)/obj/tests/support/seeded_run.o
