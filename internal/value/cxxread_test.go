package value

import (
	"debug/elf"
	"math/rand/v2"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/typeinfo"
)

const standardMembers = `
	#include <deque>
	#include <forward_list>
	#include <list>
	#include <map>
	#include <memory>
	#include <optional>
	#include <string>
	#include <unordered_map>
	#include <vector>
	using namespace std;
	struct All {
		string a; u16string b; string_view c; vector<vector<string>> d; vector<bool> e; deque<All *> f; list<list<int>> g;
		forward_list<forward_list<char>> h; map<string, long> i; unordered_map<int, string> j; weak_ptr<All> k; optional<wstring> l;
		vector<string> m; list<int> n; forward_list<char> o;
	} all;`

// counted is memory that counts how often it is read.
type counted struct {
	generated
	reads *int
}

func (c counted) ReadMemory(b []byte, address uint64) error {
	*c.reads++
	return c.generated.ReadMemory(b, address)
}

// FuzzStandardClasses reads each class of both libraries from memory whose words are mostly small numbers and
// pointers into it, and holds that this takes a bounded number of reads.
func FuzzStandardClasses(f *testing.F) {
	const words, values, mostReads = 64, 1000, 200_000
	m, d := abiOf(elf.EM_X86_64, 8, binio.Little), testkit.NewDir(f)
	d.Write("all.cc", standardMembers)
	var classes []cType
	for i, cc := range []string{"g++", "clang++ -stdlib=libc++"} {
		object := []string{"gnu.o", "llvm.o"}[i]
		d.Do(cc + " -std=c++17 -g -c all.cc -o " + object)
		info, err := typeinfo.Open(d.Path(object), typeinfo.Options{References: true})
		if err != nil {
			f.Fatal(err)
		}
		for _, member := range definitionsIn(info.Types, "struct All")[0].resolved().Members {
			classes = append(classes, cType{info.Types, member.Type})
		}
	}
	known := newLibrary(nil)
	for _, class := range classes {
		if known.shapeOf(class) == nil {
			f.Errorf("%s is not recognised", class)
		}
	}
	f.Add(uint64(1))
	f.Add(uint64(2))
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		for range 200 {
			var data [words]uint64
			for i := range data {
				data[i] = []uint64{0, random.Uint64N(5), 8 * random.Uint64N(8), 8 * random.Uint64N(words), 8 * random.Uint64N(words), random.Uint64(), 1 << 60}[random.IntN(7)]
			}
			// It repeats far enough for any size to seem to fit.
			end := []uint64{8 * words, 1 << 63}[random.IntN(2)]
			for _, class := range classes {
				memory := counted{generated{end, func(a uint64) byte { return byte(data[a/8%words] >> (a % 8 * 8)) }}, new(int)}
				v, err := evaluate(stored(class, constant(8)), source{memory, m, known}, Limits{Depth: 10, Length: 200, Values: values, Style: WithMembers})
				if err != nil {
					t.Fatalf("%s: %v", class, err)
				}
				if text := v.Text(0, false); text == "" || len(text) > 1<<20 || *memory.reads > mostReads {
					t.Fatalf("%s took %d reads, for %d bytes: %.300s", class, *memory.reads, len(text), text)
				}
			}
		}
	})
}
