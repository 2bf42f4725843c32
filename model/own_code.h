/* Own code is what the user can edit: all but the system's, the toolchain's and fetched packages.
 */
#pragma once

#include "model/code.h"

/* By its name and recorded path: libc, language runtimes, what is under /usr, the vdso, the kernel.
 */
bool module_is_system(const struct module *module);

/* Where one module's toolchain was, as far as paths alone do not tell. Starts zeroed. */
struct toolchain {
	const char *go_source; /* starts with GOROOT/src/; NULL if it is not known */
	size_t go_source_length;
};

/* Looks through the module's frames, and borrows from them. Call it once for each module. */
struct toolchain module_toolchain(const struct module *module);

/* Learns what it can from a function of that name being in that file, which it borrows. */
void toolchain_learn(struct toolchain *toolchain, const char *function, const char *path);

/* Whether a frame's or a source file's path is not the user's. It is slow: remember the answers. */
bool source_is_system(const struct toolchain *toolchain, const char *path);
