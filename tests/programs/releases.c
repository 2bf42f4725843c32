/* Loops for the pairing tests to edit with sed. The volatile stores keep every arm in the code. */
volatile unsigned seen[16], total;
volatile unsigned rounds = 60, bias = 3;

static __attribute__((noinline)) unsigned mix(unsigned x)
{
	x ^= x >> 7;
	total += x;
	return x * 9;
}

static inline __attribute__((always_inline)) unsigned fold(unsigned x)
{
	seen[0] = x;
	return x >> 3;
}

__attribute__((noinline)) unsigned branchy(unsigned n)
{
	unsigned sum = 0, x = 1;
	do {
		x = x * 1103515245 + 12345;
		seen[1] = x;
		if ((x >> 16 & 3) < bias) {
			seen[2] = 1;
			sum += x >> 5;
		} else {
			seen[3] = 1;
			sum ^= x * 7;
		}
		seen[4] = sum;
	} while (--n);
	return sum;
}

__attribute__((noinline)) unsigned calling(unsigned n)
{
	unsigned sum = 0;
	do {
		seen[5] = n;
		sum += mix(n);
		seen[6] = sum;
	} while (--n);
	return sum;
}

__attribute__((noinline)) unsigned folding(unsigned n)
{
	unsigned sum = 0;
	do {
		seen[7] = n;
		sum += fold(n + 11);
		seen[8] = sum;
	} while (--n);
	return sum;
}

__attribute__((noinline)) unsigned elder(unsigned n)
{
	unsigned sum = 0;
	do {
		seen[9] = n;
		sum += n * 100 / bias;
		seen[10] = sum;
	} while (--n);
	return sum;
}

__attribute__((noinline)) unsigned younger(unsigned n)
{
	unsigned sum = 0;
	do {
		seen[9] = n;
		sum += n * 101 / bias;
		seen[10] = sum;
	} while (--n);
	return sum;
}

unsigned (*volatile sibling)(unsigned) = elder;

int main(void)
{
	total += branchy(rounds);
	total += calling(rounds);
	total += folding(rounds);
	total += sibling(rounds);
	return 0;
}
