# hsdb's speed beside its peers': `make bench CORPUS=DIR`, or on input of its own without CORPUS.

.PHONY: bench

bench: $(BUILD)/hsdb $(BUILD)/tests/tools/tracesim
	$(if $(CORPUS),,tools/bench/make-input $(BUILD)/tests/tools/tracesim $(BUILD)/bench-input)
	tools/bench/speed $(BUILD)/hsdb $(or $(CORPUS),$(BUILD)/bench-input)
