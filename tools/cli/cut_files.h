/* Turns the fault of reading a mapped file that was cut short meanwhile into an error. */
#pragma once

/* From now on such a fault ends the process with EXIT_ERROR, and a message that names the file. */
void report_cut_files(void);
