// Cells, whose values are computed when they are asked for, and kept until an input changes.
#pragma once

#include <map>
#include <unordered_map>

#include "formula.hh"

struct Cell {
	FormulaPtr formula;
	std::vector<int> readers;
	double value = 0;
	bool fresh = false;
};

class Sheet {
public:
	void set(Address address, const std::string &text);
	double value(Address address);

private:
	using Cells = std::unordered_map<int, Cell>;

	void make_stale(Cell &cell);

	Cells cells;
	std::vector<Address> inputs;
};
