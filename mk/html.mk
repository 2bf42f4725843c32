# The files of `hsdb html`, embedded as C arrays, and the tests that drive a page in browsers.

# They share one module's scope, in this order.
HTML_SCRIPTS := $(addprefix query/html/,model.js dom.js chart.js listing.js chains.js detail.js \
	flame.js finding.js comparison.js overview.js app.js)

# $(call embed,NAME,FILES) prints a terminated array. A string literal would be too long for C.
embed = echo 'const unsigned char $(1)[] = {' && od -An -v -tu1 $(2) | sed 's/[0-9][0-9]*/&,/g' && echo '0};'

$(BUILD)/obj/html_files.c: query/html/page.html query/html/page.css $(HTML_SCRIPTS) mk/html.mk
	@mkdir -p $(@D)
	@{ $(call embed,html_page_markup,query/html/page.html) && \
		$(call embed,html_page_style,query/html/page.css) && \
		$(call embed,html_page_script,$(HTML_SCRIPTS)); } >$@

$(BUILD)/obj/html_files.o: $(BUILD)/obj/html_files.c $(BUILD)/flags
	$(COMPILE) -c -o $@ $<

$(ARCHIVE): $(BUILD)/obj/html_files.o

.PHONY: test-html

test-html: $(BUILD)/hsdb $(BUILD)/tests/tools/mkperf $(BUILD)/tests/tools/tracesim
	BUILD=$(abspath $(BUILD)) tests/run tests/html/*.bats
