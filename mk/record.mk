# The test tools that borrow parts of the recorder.

record_objects = $(1:%=$(BUILD)/obj/tools/record/%.o)
BORROWING_TOOLS := $(addprefix $(BUILD)/tests/tools/,tracesim cmplookahead)

$(BORROWING_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $(filter %.o,$^) $(ARCHIVE) $(LIBS)

$(BUILD)/tests/tools/tracesim: $(call record_objects,code_maps proc)
$(BUILD)/tests/tools/cmplookahead: \
	$(call record_objects,alu cpu integer lookahead operands shadow vector)

# hsdb as it is on a machine with branch hardware.
test-programs: $(BUILD)/tests/tools/hsdb-with-branch-stacks

$(BUILD)/tests/tools/hsdb-with-branch-stacks: $(BUILD)/obj/tests/record/probe.o \
		$(filter-out $(call record_objects,probe),$(TOOL_OBJECTS)) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)
