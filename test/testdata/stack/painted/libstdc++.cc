// The recursions and pointers of libstdc++ and the unwinder. With NESTED_MAPS or OWN_TERMINATE, the program does what no fact covers.
#include <algorithm>
#include <exception>
#include <map>
#include <stdexcept>
#ifdef NUMBERS
#include <cfloat>
#include <climits>
#include <iomanip>
#include <ostream>
#endif

extern "C" {
#include "syscalls.h"

void *__dso_handle;
int _write(int file, const char *data, int length) { return length; }
}

// Finding Level<0> in a Level<N> takes N searches, each within the last.
template <int N> struct Side { virtual ~Side() {} };
template <int N> struct Level : Side<N>, Level<N - 1> {};
template <> struct Level<0> { virtual ~Level() {} };

struct Folder { std::map<int, Folder> children; };

static int numbers[2000];

extern "C" {

#if defined NESTED_MAPS

CASE_WANTING(frees_nested_maps, "unknown:cycle")
{
	Folder top, *folder = &top;
	for (int i = 0; i < 200 + zero; i++)
		folder = &folder->children[i];
}

#elif defined NUMBERS

extern "C++" {
template <class Char> struct Grouped : std::numpunct<Char> {
	std::string do_grouping() const override { return "\1"; }
};

// The characters are written once all the buffers are on the stack.
template <class Char> struct Deep : std::basic_streambuf<Char> {
	typename Deep::int_type overflow(typename Deep::int_type c) override
	{
		HOLD(9000);
		return c;
	}
};

template <class Char, class Number> static void write(Number n)
{
	Deep<Char> buffer;
	std::basic_ostream<Char> out(&buffer);
	out.imbue(std::locale(std::locale::classic(), new Grouped<Char>));
	out << std::fixed << std::setprecision(64) << std::setw(256) << n;
}
}

CASE_WANTING(writes_integer, "assumed") { write<char>(LLONG_MIN); }
CASE_WANTING(writes_double, "assumed") { write<char>(-DBL_MAX); }
CASE_WANTING(writes_wide_integer, "assumed") { write<wchar_t>(LLONG_MIN); }
CASE_WANTING(writes_wide_double, "assumed") { write<wchar_t>(-DBL_MAX); }

#elif defined OWN_TERMINATE

static void last_words()
{
	HOLD(9000);
	_exit(1);
}

CASE_WANTING(terminates_in_own_handler, "covered")
{
	std::set_terminate(last_words);
	UNTIL_ABORT(std::terminate());
}

#else

APART static void fail() { throw std::length_error("text"); }

CASE_WANTING(catches, "close:calm")
{
	try {
		fail();
	} catch (std::exception &) {
	}
}

CASE_WANTING(catches_far_base, "assumed")
{
	try {
		throw Level<30>();
	} catch (Level<0> &) {
	}
}

CASE_WANTING(casts_across, "assumed")
{
	static Level<30> object;
	Side<30> *volatile side = &object;
	sink = dynamic_cast<Level<0> *>(side) != nullptr;
}

CASE_WANTING(terminates, "assumed") { UNTIL_ABORT(std::terminate()); }

CASE_WANTING(frees_map, "assumed")
{
	std::map<int, int> squares;
	for (int i = 0; i < 1000; i++)
		squares[i] = i * i;
}

CASE_WANTING(sorts_numbers, "assumed")
{
	for (int i = 0; i < 2000; i++)
		numbers[i] = i * 40503 % 2003;
	std::stable_sort(numbers, numbers + 1000);
	std::sort(numbers, numbers + 2000);
}

#endif
}
