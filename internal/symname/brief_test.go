package symname

import (
	"strings"
	"testing"
)

func briefNames() map[string]string {
	const text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	long := strings.Repeat("x", 60)
	return map[string]string{
		"main":                                "main",
		"int shop::pay<int>(int, char) const": "int shop::pay<int>(int, char) const",
		"title[abi:cxx11]() [clone .cold]":    "title() [clone .cold]",
		"greet(" + text + " const&)":          "greet(std::string const&)",
		"Box<" + text + " >::open()":          "Box<std::string>::open()",
		"std::map<int, " + text + ", std::less<int>, std::allocator<std::pair<int const, " + text + " > > >::at(int const&)": "std::map<int, std::string>::at(int const&)",
		"std::set<int, std::less<void>, std::allocator<int> >::clear()":                                                      "std::set<int, std::less<void>>::clear()",
		"std::__1::basic_ostream<wchar_t, std::__1::char_traits<wchar_t> >::flush()":                                         "std::wostream::flush()",
		"mine::vector<int, std::allocator<int> >::at(int)":                                                                   "mine::vector<int, std::allocator<int> >::at(int)",
		"bool operator< <A<" + long + ">, B>(A<int> const&, B)":                                                              "operator< <A<...>, B>(A<int> const&, B)",
		"(anonymous namespace)::Pool<" + long + ">::operator()(int) const":                                                   "(anonymous namespace)::Pool<...>::operator()(int) const",
		"run(" + long + ", " + long + ")::{lambda()#1}::operator()() const":                                                  "run(...)::{lambda()#1}::operator()() const",
		"<alloc::vec::Vec<" + long + "> as core::ops::Drop>::drop":                                                           "<alloc::vec::Vec<...> as core::ops::Drop>::drop",
		"f<(1)>(2)>(int": "f<(1)>(2)>(int",
	}
}

func TestBrief(t *testing.T) {
	for name, want := range briefNames() {
		if got := Brief(name); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", name, got, want)
		}
	}
}

// FuzzBrief holds that a short name with nothing of the standard library's in it stays as it is.
func FuzzBrief(f *testing.F) {
	for name := range briefNames() {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got := Brief(name)
		if isPlain := !strings.Contains(name, "std::") && !strings.Contains(name, abiTag); isPlain && len(name) <= briefLength && got != name {
			t.Errorf("%q became %q", name, got)
		}
	})
}
