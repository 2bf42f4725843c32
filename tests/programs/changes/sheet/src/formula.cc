#include "formula.hh"

#include <stdexcept>

#include "sheet.hh"

namespace {

struct Number : Formula {
	double value;
	explicit Number(double value) : value(value) {}
	double evaluate(Sheet &) const override { return value; }
	void list_inputs(std::vector<Address> &) const override {}
};

struct Reference : Formula {
	Address address;
	explicit Reference(Address address) : address(address) {}
	double evaluate(Sheet &sheet) const override { return sheet.value(address); }
	void list_inputs(std::vector<Address> &inputs) const override { inputs.push_back(address); }
};

struct Sum : Formula {
	Address first, last;
	Sum(Address first, Address last) : first(first), last(last) {}

	double evaluate(Sheet &sheet) const override
	{
		double sum = 0;
		for (int row = first.row; row <= last.row; row++)
			sum += sheet.value({first.column, row});
		return sum;
	}

	void list_inputs(std::vector<Address> &inputs) const override
	{
		for (int row = first.row; row <= last.row; row++)
			inputs.push_back({first.column, row});
	}
};

struct Operation : Formula {
	char sign;
	FormulaPtr left, right;
	Operation(char sign, FormulaPtr left, FormulaPtr right)
		: sign(sign), left(std::move(left)), right(std::move(right)) {}

	double evaluate(Sheet &sheet) const override
	{
		double a = left->evaluate(sheet), b = right->evaluate(sheet);
		return sign == '+' ? a + b : sign == '-' ? a - b : a * b;
	}

	void list_inputs(std::vector<Address> &inputs) const override
	{
		left->list_inputs(inputs);
		right->list_inputs(inputs);
	}
};

class Parser {
public:
	explicit Parser(const char *text) : at(text) {}

	FormulaPtr sum()
	{
		FormulaPtr tree = product();
		while (*at == '+' || *at == '-') {
			char sign = *at++;
			tree = std::make_unique<Operation>(sign, std::move(tree), product());
		}
		return tree;
	}

private:
	const char *at;

	int integer()
	{
		int value = 0;
		for (; *at >= '0' && *at <= '9'; at++)
			value = value * 10 + (*at - '0');
		return value;
	}

	Address address()
	{
		int column = *at++ - 'A';
		return {column, integer()};
	}

	FormulaPtr product()
	{
		FormulaPtr tree = operand();
		while (*at == '*') {
			at++;
			tree = std::make_unique<Operation>('*', std::move(tree), operand());
		}
		return tree;
	}

	FormulaPtr operand()
	{
		if (*at >= '0' && *at <= '9')
			return std::make_unique<Number>(integer());
		if (at[0] != 'S' || at[1] != 'U')
			return std::make_unique<Reference>(address());
		at += 4;
		Address first = address();
		if (*at++ != ':')
			throw std::runtime_error("a range needs a colon");
		Address last = address();
		at++;
		return std::make_unique<Sum>(first, last);
	}
};

} // namespace

FormulaPtr parse_formula(const std::string &text)
{
	return Parser(text.c_str() + (text[0] == '=')).sum();
}
