// The standard library's classes, sound and damaged.
#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

struct Point { int x, y; };
struct alignas(32) Wide { int lane; };
struct Named { virtual ~Named() {} int serial = 1; };
struct Shape { virtual ~Shape() {} int corners = 0; };
struct Circle : Named, Shape { int radius = 7; };
struct Closer { int *closed = nullptr; void operator()(Point *p) const { delete p; } };
struct Account { std::string holder; std::vector<Point> route; const int &limit; Point &home; };

namespace std {
template <> struct vector<Closer> { int only = 5; };
}

std::string blank, word = "fern", sentence = "a text that is too long to be kept inside", binary("a\0b\n", 4), page(500, 'x');
std::wstring wide = L"gr\u00fcn, and long enough";
std::u16string halves = u"\U0001F600!";
std::string_view view = std::string_view(sentence).substr(2, 4);
std::vector<int> none, primes = {2, 3, 5, 7, 11}, zeros(1000);
std::vector<std::vector<std::string>> table = {{"a", "b"}, {}};
std::vector<bool> bits(70);
std::vector<Closer> special;
std::array<short, 3> triple = {4, 5, 6};
std::pair<int, std::string> couple = {1, "one"};
std::deque<int> queue;
std::list<std::string> names = {"ash", "elm"};
std::forward_list<char> letters = {'p', 'q'};
std::set<int> sorted = {30, 10, 20}, unused;
std::multiset<char> twice = {'z', 'z'};
std::list<Wide> lanes = {{8}, {9}};
std::map<std::string, Point> towns = {{"Ely", {1, 2}}, {"Bath", {3, 4}}};
std::map<long, const char *> many;
std::unordered_map<int, std::string> codes = {{404, "lost"}};
std::unordered_set<std::string> tags = {"new"};
std::unique_ptr<Point> owned(new Point{5, 6}), unowned;
std::unique_ptr<Point, Closer> guarded(new Point{7, 8});
std::unique_ptr<int[]> buffer(new int[3]{1, 2, 3});
std::shared_ptr<Shape> shared = std::make_shared<Circle>(), copy = shared;
std::weak_ptr<Shape> watcher = shared;
std::weak_ptr<Point> expired = std::make_shared<Point>();
std::optional<std::string> nickname = "Bo";
std::optional<Point> nowhere, somewhere = Point{9, 10};
std::optional<std::optional<int>> hollow[3] = {std::nullopt, std::make_optional(std::optional<int>()), 4};
Shape *shape = shared.get();
int second = 1;
Point origin = {0, -1};
Account account = {"Ida", {{1, 1}}, second, origin};
const int &position = *new int(2);
std::vector<int> &numbers = *new std::vector<int>{6, 7, 8};

std::vector<char> vast = {'v'};
std::string endless = sentence.c_str();
std::list<int> ring = {1, 2, 3};
std::unordered_set<int> looped = {1};
std::set<int> knotted = {1, 2, 3};
struct Unmade {
	std::string text; std::vector<int> vector; std::vector<bool> bits; std::deque<int> deque; std::list<int> list; std::set<int> set;
	std::unordered_set<int> table; std::optional<Point> optional;
} *unmade = new Unmade;

static void **words(const void *p) { return static_cast<void **>(const_cast<void *>(p)); }

// node returns the words of the node that an iterator is at.
template <class I> static void **node(I i) { return static_cast<void **>(words(&i)[0]); }

// replace changes each of some words that has a value.
static void replace(void **in, int count, const void *old, const void *with)
{
	for (int i = 0; i < count; i++)
		if (in[i] == old)
			in[i] = const_cast<void *>(with);
}

__attribute__((noinline)) void stop(const std::string &name, std::vector<int> &values, const Shape &outline, std::map<std::string, Point> places, int &&count)
{
	abort();
}

int main()
{
	primes.pop_back();
	bits[1] = bits[69] = true;
	for (int i = 0; i < 3000; i++) {
		queue.push_back(i);
		many[i * 7 % 3000] = "v";
	}
	queue.erase(queue.begin(), queue.begin() + 1020);

	replace(words(&vast), 3, vast.data() + 1, vast.data() + (1ul << 60));
	void *length = reinterpret_cast<void *>(endless.size()), *absurd = reinterpret_cast<void *>(1ul << 50);
	if (sizeof endless == sizeof length)
		words(endless.data())[-3] = absurd;
	else
		replace(words(&endless), 2, length, absurd);
	replace(node(++ring.begin()), 2, node(--ring.end()), node(ring.begin()));
	node(looped.begin())[0] = node(looped.begin());
	replace(node(++knotted.begin()), 4, node(knotted.begin()), node(++knotted.begin()));
	memset(static_cast<void *>(unmade), 0x5a, sizeof *unmade);
	stop(word, primes, *shape, towns, 12);
}
