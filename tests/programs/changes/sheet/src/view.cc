#include "view.hh"

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <sstream>

static const size_t cell_width = 9;

static void add_cell(std::string &text, double value)
{
	char digits[24];
	char *end = std::to_chars(digits, digits + sizeof digits, static_cast<long>(value)).ptr;
	size_t length = std::min<size_t>(end - digits, cell_width);
	text.append(cell_width - length, ' ');
	text.append(digits, length);
}

std::string render(Sheet &sheet, const Window &window)
{
	std::string text;
	text.reserve(window.rows * (window.columns * cell_width + 8));
	for (int row = window.top; row < window.top + window.rows; row++) {
		text += std::to_string(row);
		for (int column = 0; column < window.columns; column++)
			add_cell(text, sheet.value({column, row}));
		text += '\n';
	}
	return text;
}

std::vector<int> best_rows(Sheet &sheet, int column, int rows, int count)
{
	std::vector<std::pair<double, int>> ranked;
	ranked.reserve(rows);
	for (int row = 0; row < rows; row++)
		ranked.emplace_back(-sheet.value({column, row}), row);
	std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end());
	std::vector<int> best;
	for (int i = 0; i < count; i++)
		best.push_back(ranked[i].second);
	return best;
}
