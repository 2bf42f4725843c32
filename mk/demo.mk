# The demo: three releases of examples/shop.c, recorded, compared and followed.

.PHONY: demo

demo:
	tools/setup/install-packages build
	@$(MAKE) -s -j$$(nproc) all
	examples/demo $(BUILD)/hsdb $(BUILD)/demo
