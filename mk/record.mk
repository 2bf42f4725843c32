# The tests of the recorder, and the test tools that borrow parts of it.

RECORD_OBJECTS := $(BUILD)/obj/tools/record

$(BUILD)/tests/tools/tracesim: $(BUILD)/obj/tests/tools/tracesim.o $(RECORD_OBJECTS)/proc.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)
