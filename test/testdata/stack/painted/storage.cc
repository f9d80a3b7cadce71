// Containers that build their values in arrays of bytes, or in unions.
#include "lost.h"

#include <functional>
#include <new>
#include <optional>
#include <type_traits>
#include <variant>

namespace std {
void __throw_bad_function_call() { __builtin_trap(); }
}

// Each case has a prototype of its own, so that none is covered by another's function.
template <int N> struct Tag {};
template <int N> using Hook = std::function<void(Tag<N> *)>;
template <int N> using Pair = std::pair<long, Hook<N>>;

template <int N> struct InBytes {
	short distance;
	alignas(Pair<N>) unsigned char bytes[sizeof(Pair<N>)];
	void start() { new (bytes) Pair<N>(); }
	Hook<N> &hook() { return reinterpret_cast<Pair<N> *>(bytes)->second; }
};

template <int N> struct InAlignedStorage {
	long hash, distance;
	std::aligned_storage_t<sizeof(Hook<N>), alignof(Hook<N>)> storage;
	void start() { new (&storage) Hook<N>(); }
	Hook<N> &hook() { return *reinterpret_cast<Hook<N> *>(&storage); }
};

template <int N> struct InUnion {
	union {
		void *next_free[6];
		char bytes[sizeof(Pair<N>)];
	};
	void start() { new (bytes) Pair<N>(); }
	Hook<N> &hook() { return reinterpret_cast<Pair<N> *>(bytes)->second; }
};

template <int N> struct InOptional {
	long key;
	std::optional<Hook<N>> value;
	void start() { value.emplace(); }
	Hook<N> &hook() { return *value; }
};

template <int N> struct InVariant {
	long key;
	std::variant<long, Hook<N>> value;
	void start() { value.template emplace<1>(); }
	Hook<N> &hook() { return *std::get_if<1>(&value); }
};

template <class Slot> struct Cursor { Slot *slot; };

template <class Slot> OPAQUE Cursor<Slot> insert(Slot *slot)
{
	(new (slot) Slot)->start();
	return {slot};
}

template <class Slot> OPAQUE void call_each(Slot *slot, int count)
{
	for (Slot *end = slot + count; slot < end; slot++)
		slot->hook()(nullptr);
}

template <int N> void quiet(Tag<N> *) { sink = N; }

template <template <int> class Slot, int N> void fill_and_call()
{
	alignas(Slot<N>) static char room[2 * sizeof(Slot<N>)];
	auto *slots = static_cast<Slot<N> *>(lose(room));
	insert(slots).slot->hook() = [](Tag<N> *) { HOLD(N); };
	insert(slots + 1).slot->hook() = quiet<N>;
	call_each(slots, zero + 2);
}

extern "C" {
COVERED(in_bytes) { fill_and_call<InBytes, 2000>(); }
COVERED(in_aligned_storage) { fill_and_call<InAlignedStorage, 1700>(); }
COVERED(in_union) { fill_and_call<InUnion, 1400>(); }
COVERED(in_optional) { fill_and_call<InOptional, 1100>(); }
COVERED(in_variant) { fill_and_call<InVariant, 800>(); }
}
