// Classes whose bases are not at their start.
#include <cstdlib>

struct Shape { virtual ~Shape() {} long corners = 3; };
struct Colour { virtual ~Colour() {} long hue = 120; };
struct Tile : Shape, Colour { long row = 5, column = 9; } tile;
Colour *colour = &tile, *no_colour;

struct Name { char initial = 'n'; };
struct Weight { int grams = 250; };
struct Parcel : Name, Weight { int zone = 4; };
struct Express : Shape, Parcel { int hours = 12; } express;
Weight *weight = &express;

struct Device { long serial = 77; };
struct Input : virtual Device { long keys = 101; };
struct Output : virtual Device { long pixels = 640; };
struct Terminal : Input, Output { long baud = 9600; } terminal;
Output *output = &terminal;
Device *device = &terminal;

struct Left : Weight { int left = 1; };
struct Right : Weight { int right = 2; };
struct Scales : Left, Right {} scales;

struct Modem : virtual Device { long serial = 78; };
struct Fax : Input, virtual Modem {} fax;
struct Badge { long serial = 79; };
struct Reader : Badge, virtual Device {} reader;

namespace depot {
class Crate { public: int count = 24; struct Label { short code = 31; } label; } crate;
template <class T, int N> struct Shelf { T slots[N] = {6, 7}; };
Shelf<unsigned char, 2> shelf;
union Either { int whole = 65; char first; } either;
enum class Door : unsigned char { shut, ajar } door = Door::ajar;
}
void *crate = &depot::crate, *label = &depot::crate.label, *shelf = &depot::shelf, *either = &depot::either;

int main() { abort(); }
