// Formulas such as "=A1*2+SUM(B1:B9)", parsed into trees.
#pragma once

#include <memory>
#include <string>
#include <vector>

struct Address {
	int column = 0, row = 0;
	int key() const { return row * 32 + column; }
};

class Sheet;

class Formula {
public:
	virtual ~Formula() = default;
	virtual double evaluate(Sheet &sheet) const = 0;
	virtual void list_inputs(std::vector<Address> &inputs) const = 0;
};

using FormulaPtr = std::unique_ptr<Formula>;

// Text without a leading '=' is a number.
FormulaPtr parse_formula(const std::string &text);
