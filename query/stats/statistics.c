/* The arithmetic of significance. */
#include "query/stats/statistics.h"

#include <math.h>

#include "base/vec.h"

static double deviance_from(struct estimate estimate, double level)
{
	double seen = estimate.value / estimate.unit, expected = level / estimate.unit;
	double dispersion = fmax(estimate.dispersion, 1e-12);
	double gain = seen > 0 ? seen * log(seen / expected) : 0;
	double relief = log1p(dispersion * (seen - expected) / (1 + dispersion * expected));
	return 2 * (gain - (seen + 1 / dispersion) * relief);
}

double estimates_deviance(struct estimate left, struct estimate right)
{
	if (left.value == right.value)
		return 0;
	/* The likeliest common level is a mean whose weights depend, weakly, on that level. */
	double level = (left.value + right.value) / 2;
	for (int pass = 0; pass < 3; pass++) {
		double left_weight = 1 / (left.unit + left.dispersion * level);
		double right_weight = 1 / (right.unit + right.dispersion * level);
		level = (left.value * left_weight + right.value * right_weight) /
			(left_weight + right_weight);
	}
	return fmax(deviance_from(left, level) + deviance_from(right, level), 0);
}

static double log_gamma(double x)
{
	int sign;
	return lgamma_r(x, &sign);
}

/* The regularised incomplete beta function, by a series that converges fast for x up to 1/2. */
static double incomplete_beta(double a, double b, double x)
{
	double term = 1, sum = 1;
	for (int n = 0; n < 10000 && term > sum * 1e-12; n++) {
		term *= (a + b + n) / (a + 1 + n) * x;
		sum += term;
	}
	double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
	return exp(a * log(x) + b * log1p(-x) - log_beta) * sum / a;
}

double student_tail(double t, double freedom)
{
	if (t == 0)
		return 1;
	if (freedom > 200) {
		/* Wallace's transformation to a normal deviate. */
		double squared = isinf(freedom) ? t * t : (freedom - 0.5) * log1p(t * t / freedom);
		return erfc(sqrt(squared / 2));
	}
	double x = freedom / (freedom + t * t);
	/* The complement is quicker near 0, but would lose a small tail to rounding. */
	if (x > 0.5 && fabs(t) < 4)
		return 1 - incomplete_beta(0.5, freedom / 2, 1 - x);
	return incomplete_beta(freedom / 2, 0.5, x);
}

double student_margin(double freedom)
{
	double low = 1, high = 16;
	while (high - low > 1e-4) {
		double middle = (low + high) / 2;
		*(student_tail(middle, freedom) > 0.05 ? &low : &high) = middle;
	}
	return high;
}

double variance_median_bias(double freedom)
{
	double root = 1 - 2 / (9 * freedom); /* Wilson and Hilferty */
	return root * root * root;
}

double median_of(double *values, size_t count)
{
	if (!count)
		return NAN;
	sort_array(values, count, sizeof *values, compare_double);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double discovery_cutoff(double *values, size_t count, double rate)
{
	sort_array(values, count, sizeof *values, compare_double);
	for (size_t rank = count; rank > 0; rank--)
		if (values[rank - 1] <= rate * (double)rank / (double)count)
			return values[rank - 1];
	return -1;
}
