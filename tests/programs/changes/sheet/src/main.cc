// A spreadsheet of orders that is filled, edited and shown. usage: bench SEED ROUNDS
#include <cstdio>
#include <random>

#include "view.hh"

enum { PRICE, QUANTITY, DISCOUNT, COST, MARGIN, WEEK, COLUMNS };
static const int rows = 240, edits = 160;

static void fill(Sheet &sheet, std::minstd_rand &random)
{
	for (int row = 0; row < rows; row++) {
		std::string here = std::to_string(row);
		sheet.set({PRICE, row}, std::to_string(random() % 900 + 100));
		sheet.set({QUANTITY, row}, std::to_string(random() % 40));
		if (row % 40)
			sheet.set({DISCOUNT, row}, std::to_string(random() % 50));
		sheet.set({COST, row}, "=A" + here + "*B" + here);
		sheet.set({MARGIN, row}, "=D" + here + "-C" + here + "*B" + here + "-25");
		sheet.set({WEEK, row}, "=SUM(E" + std::to_string(std::max(row - 6, 0)) + ":E" + here + ")");
	}
}

static size_t work_on(Sheet &sheet, std::minstd_rand &random)
{
	size_t sum = 0;
	for (int edit = 0; edit < edits; edit++) {
		int row = random() % rows;
		sheet.set({QUANTITY, row}, std::to_string(random() % 40));
		Window window{std::min(row, rows - 12), 12, COLUMNS};
		sum += std::hash<std::string>()(render(sheet, window));
		if (edit % 4 == 0)
			sum += best_rows(sheet, WEEK, rows, 5).back();
	}
	return sum;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	std::minstd_rand random(std::stoi(argv[1]));
	size_t sum = 0;
	for (int rounds = std::stoi(argv[2]); rounds > 0; rounds--) {
		Sheet sheet;
		fill(sheet, random);
		sum += work_on(sheet, random);
	}
	std::printf("%zu\n", sum);
}
