# `make check-recordings RECORDINGS=DIR` checks hsdb against a folder of outside recordings.
# `make cut-recordings RECORDINGS=DIR` ingests each of them cut short at many places.

.PHONY: check-recordings cut-recordings

need_recordings = $(or $(RECORDINGS),$(error name a folder with RECORDINGS=DIR))

check-recordings: $(BUILD)/hsdb
	tests/check-recordings $< $(need_recordings)

cut-recordings: $(BUILD)/hsdb
	tests/cut-recordings $< $(need_recordings) $(CUTS)
