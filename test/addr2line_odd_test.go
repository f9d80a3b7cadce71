package test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddr2lineCutsNoWordShort(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", "void low(void) { __asm__(\".skip 0x1000\"); }\n__attribute__((section(\".far\"))) void high(void) {}\n")
	s.Do("arm-none-eabi-gcc -g -nostdlib -e low -Wl,-Ttext=0,--section-start=.far=0x08000400 -o fw fw.c")
	s.innards("links .")
	const input = "bad line\n0x0800_0400\n0x800zz\n0x100000800\n"
	if got := s.feed(innards, "addr2line -fps -e fw", input).Stdout; got != "?? ??:0\nhigh at fw.c:2\n?? ??:0\n?? ??:0\n" {
		t.Errorf("got:\n%s", got)
	}
	s.wantGNU("arm-none-eabi-addr2line", "-fps -e fw", "0x0800_0400\n0x800zz\n")
}

func TestUnreadableUnitCostsOnlyItself(t *testing.T) {
	for damage, offset := range map[string]uint64{"version": 4, "first entry": 12} {
		t.Run(damage, func(t *testing.T) {
			s := newShell(t)
			s.writeAll(map[string]string{"a.c": "int lost(void) { return 1; }", "b.c": "int main(void) { return 0; }"})
			s.Do("clang -gdwarf-5 -o prog a.c b.c") // which writes no .debug_aranges
			f, _ := s.elfFile("prog")
			data := s.Read("prog")
			data[f.Section(".debug_info").Offset+offset] = 0x77
			s.Write("prog", string(data))
			wantContains(t, s.innards("addr2line -fps -e prog main"), "main at b.c:1")
			wantContains(t, s.says(0, "addr2line -fps -e prog lost", "warning: prog: "), "lost at")
		})
	}
}

func TestRangesThatALinkerZeroed(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", `volatile int v;
__attribute__((noinline)) void before(void) { v = 1; }
void unused(void) { v = 2; }
void unused_too(void) { v = 3; }
void reset(void) { before(); v = 4; }
`)
	s.Do("clang --target=thumbv7m-none-eabi -O1 -gdwarf-4 -ffunction-sections -c fw.c")
	s.Do("ld.lld -e reset --gc-sections -z dead-reloc-in-nonalloc=.debug_ranges=0 -o fw fw.o")
	s.innards("embed --strip -o embedded fw")
	for _, file := range []string{"fw", "embedded"} {
		if got := s.innards("addr2line -fps -e " + file + " before+0 reset"); got != "before at fw.c:2\nreset at fw.c:5\n" {
			t.Errorf("%s gives:\n%s", file, got)
		}
	}
}

func TestDemanglingAgreesWithCxxfilt(t *testing.T) {
	withEach(t, []string{"g++", "clang++"}, func(s shell, cc string) {
		s.Write("a.cc", `#include <coroutine>
template <bool, class> struct only { typedef void type; };
template <class T> struct tiny { static const bool yes = true; struct part { static const bool yes = true; }; };
template <class T> typename only<tiny<T>::yes, T>::type move(T *, T *) {}
template <class T> typename only<tiny<T>::part::yes, T>::type swap(T &, T &, tiny<T>) {}
struct job { struct promise_type {
	job get_return_object() { return {}; }
	std::suspend_never initial_suspend() { return {}; }
	std::suspend_never final_suspend() noexcept { return {}; }
	void return_void() {}
	void unhandled_exception() {}
}; };
job download(int) { co_return; }
int main() { int n; move(&n, &n); swap(n, n, {}); download(1); }
`)
		s.Do(cc + " -std=c++20 -g -o prog a.cc")
		wantContains(s.t, s.innards("addr2line -fC -e prog *move<* *swap<*"), "move<int>(int*, int*)", "swap<int>(int&, int&, tiny<int>)")
		_, symbols := s.elfFile("prog")
		for _, symbol := range symbols {
			if !strings.HasPrefix(symbol.Name, "_Z8download") {
				continue
			}
			want, _, _ := strings.Cut(strings.TrimSpace(s.Run("c++filt", symbol.Name)), " [clone")
			if got := s.innards(fmt.Sprintf("addr2line -fC -e prog %#x", symbol.Value)); !strings.HasPrefix(got, want) {
				s.t.Errorf("%s is %s, want %s", symbol.Name, got, want)
			}
		}
	})
}

func TestLimitOnNestedScopes(t *testing.T) {
	s := newShell(t)
	for levels, isRefused := range map[int]bool{1000: false, 1001: true} {
		s.Write("a.cc", strings.Repeat("namespace n {", levels)+`struct s { int m; }; extern "C" { s v; }`+strings.Repeat("}", levels))
		s.Do("clang++ -g -fbracket-depth=2000 -c a.cc")
		if r := s.try("types a.o v"); (r.Status != 0) != isRefused || strings.Contains(r.Stderr, "1000 levels") != isRefused {
			t.Errorf("%d levels: status %d, %s", levels, r.Status, r.Stderr)
		}
	}
}

func TestSymbolsThatALinkerMadeLocalGetNoOtherFile(t *testing.T) {
	withEach(t, []string{"bfd", "gold", "lld", "mold"}, func(s shell, linker string) {
		s.writeAll(map[string]string{
			"plain.c": "static int unused;",
			"first.c": `int scripted(void) { return 1; } static int own(void) { return 2; }
				__attribute__((visibility("hidden"))) int hidden(void) { return own(); }`,
			"bare.s": ".text\nlabel: nop\n.size label, . - label\n.globl written\n.hidden written\n.type written, %function\nwritten: nop\n.size written, . - written\n" +
				".type private, %function\nprivate: nop\n.size private, . - private\n",
			"last.c": "int entry(void) { return 3; }",
			"script": "{ global: entry; local: *; };",
		})
		cc := "gcc -fuse-ld=" + linker
		if linker == "lld" {
			cc = withLLD(s.t, cc)
		}
		s.Do(cc + " -shared -fPIC -nostdlib -Wl,-z,noexecstack,--version-script=script -o lib.so first.c plain.c bare.s last.c")
		if linker == "bfd" {
			wantContains(s.t, s.innards("addr2line -e lib.so own"), "first.c:")
		}
		for name, other := range map[string]string{"scripted": "last.c", "hidden": "last.c", "written": ".c", "label": ".c", "private": ".c"} {
			address := s.Run("sh", "-c", "nm lib.so | sed -n 's/ t "+name+"$//p'")
			if got := s.innards("addr2line -f -e lib.so " + address); !strings.HasPrefix(got, name) || strings.Contains(got, other) {
				s.t.Errorf("%s gives:\n%s", name, got)
			}
		}
	})
}
