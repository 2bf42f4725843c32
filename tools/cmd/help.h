/* The text of --help. */
#pragma once

#include "tools/cli/command.h"

void help_overview(struct output *out);
void help_command(const struct command *command, struct output *out);
