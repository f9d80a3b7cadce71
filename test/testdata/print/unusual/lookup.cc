// Prints what C++ means by some members, and crashes.
#include <stdio.h>

namespace zoo {
struct Animal {
	int legs = 1, kind = 2, feed = 3;
	static int count;
};
int Animal::count = 4;
}
struct Bird : zoo::Animal { int legs = 5, count = 6; };
struct Penguin : Bird {
	using Animal::legs;
	using Animal::count;
} penguin;
struct Emperor : Penguin {} emperor;
struct Robin : Bird {} robin;

struct Fish : zoo::Animal {
	union { int legs = 7; char fins; };
	struct { union { int kind; }; };
	typedef int feed;
	feed meal = 0;
	Fish() { kind = 8; }
} fish;

struct Left { int side = 9; };
struct Right { int side = 10; };
struct Chooser : Left, Right { using Right::side; } chooser;
struct Torn : Left, Right {} torn;

struct Root { int depth = 11; };
struct Oak : virtual Root { using Root::depth; };
struct Elm : virtual Root {};
struct Graft : Oak, Elm {} graft;
struct Ash : virtual Root { int depth = 12; };
struct Fir : virtual Root {};
struct Grove : Fir, Ash {} grove;

struct Cat : zoo::Animal {};
struct Dog : zoo::Animal {};
struct Pets : Cat, Dog {} pets;

template <class T> struct Box { T item = 13; };
template <class T> struct Lid : Box<T> { T item = 14; };
template <class T> struct Open : Lid<T> { using Box<T>::item; };
Open<long> opened;

#define SAY(member) printf(#member " = %d\n", (int)member)

int main()
{
	SAY(fish.legs), SAY(fish.kind), SAY(pets.count), SAY(robin.kind);
#ifndef __clang__
	SAY(penguin.legs), SAY(penguin.count), SAY(emperor.legs), SAY(robin.legs);
	SAY(chooser.side), SAY(graft.depth), SAY(grove.depth), SAY(opened.item);
#endif
	fflush(stdout);
	__builtin_trap();
}
