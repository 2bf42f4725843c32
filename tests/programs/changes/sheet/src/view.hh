// What the user sees of a sheet.
#pragma once

#include "sheet.hh"

struct Window {
	int top, rows, columns;
};

std::string render(Sheet &sheet, const Window &window);

// The rows with the highest values in a column, highest first.
std::vector<int> best_rows(Sheet &sheet, int column, int rows, int count);
