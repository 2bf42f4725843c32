// Templates, lambdas, constructors, virtual functions and an anonymous namespace.
static volatile int sink;

namespace geometry
{
template <typename Visit> __attribute__((noinline)) int repeat(int count, Visit visit)
{
	int total = 0;
	for (int i = 0; i < count; i++)
		total += visit(i);
	return total;
}

struct Shape {
	explicit Shape(int size);
	virtual int area() const;
	bool operator!=(const Shape &other) const
	{
		return size * sink != other.size;
	}
	int size;
};

Shape::Shape(int size) : size(size + sink)
{
}

int Shape::area() const
{
	return size * size;
}
} // namespace geometry

namespace
{
struct Ring : geometry::Shape {
	using Shape::Shape;
	__attribute__((noinline)) int area() const override
	{
		return Shape::area() * 3 + sink;
	}
};
} // namespace

int main(int argc, char **)
{
	Ring ring(argc);
	auto apart = [&](int i) __attribute__((noinline))
	{
		return ring.area() + i * sink;
	};
	return geometry::repeat(argc * 100, [&](int i) {
		       return geometry::Shape(i) != ring ? apart(i) : sink;
	       }) == 42;
}
