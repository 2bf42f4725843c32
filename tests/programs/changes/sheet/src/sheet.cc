#include "sheet.hh"

#include <algorithm>

void Sheet::set(Address address, const std::string &text)
{
	Cell &cell = cells[address.key()];
	cell.formula = parse_formula(text);
	inputs.clear();
	cell.formula->list_inputs(inputs);
	for (Address input : inputs) {
		std::vector<int> &readers = cells[input.key()].readers;
		if (std::find(readers.begin(), readers.end(), address.key()) == readers.end())
			readers.push_back(address.key());
	}
	make_stale(cell);
}

void Sheet::make_stale(Cell &cell)
{
	if (!cell.fresh)
		return;
	cell.fresh = false;
	const std::vector<int> &readers = cell.readers;
	for (int reader : readers)
		make_stale(cells[reader]);
}

double Sheet::value(Address address)
{
	auto found = cells.find(address.key());
	if (found == cells.end())
		return 0;
	Cell &cell = found->second;
	if (!cell.fresh) {
		cell.value = cell.formula ? cell.formula->evaluate(*this) : 0;
		cell.fresh = true;
	}
	return cell.value;
}
