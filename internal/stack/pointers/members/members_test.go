package members_test

import (
	"slices"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/typeinfo"
)

const source = `
typedef int (*handler)(int);
struct link { link *next; handler run; };
struct table { long count; handler first[2], second[2]; } table_;
struct wide { long a, b; handler run; };
struct nested { long number; wide all[4]; } nested_;
struct mixed { char kind; union { handler run; link *other; }; } mixed_;
struct reader { virtual void read(); };
struct writer { virtual void write(); };
struct port : reader, writer {} port_;
struct shared : virtual reader {} shared_;
void reader::read() {}
void writer::write() {}
struct prototypes {
	int (*by_link)(link *); int (*by_void)(void *); int (*by_table)(table *);
	void (*quiet)(link *); int (*by_two)(link *, int); int (*by_number)(long);
} prototypes_;
int main() {}
`

func index(t *testing.T) *members.Index {
	dir := testkit.NewDir(t)
	dir.Write("a.cc", source)
	dir.Do("x86_64-linux-gnu-g++ -g -o prog a.cc")
	f, err := elffile.Open(dir.Path("prog"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	program, err := typeinfo.ReadProgram(f, typeinfo.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return members.New(program.Types)
}

func TestIndex(t *testing.T) {
	x := index(t)
	id := func(name string) ctype.ID { return x.Named(name)[0] }

	t.Run("words", func(t *testing.T) {
		for _, c := range []struct {
			of     string
			offset int64
			stride uint32
			want   []string
		}{
			{"link", 8, 0, []string{"link.run"}},
			{"link", 12, 0, nil},
			{"link", 24, 16, []string{"link.run"}}, // in an array of them
			{"table", 24, 8, []string{"table.second"}},
			{"table", 8, 8, []string{"table.first", "table.second"}},
			{"table", 0, 8, []string{"table.first", "table.second"}},
			{"nested", 24, 24, []string{"wide.run"}},
			{"nested", 24, 8, []string{"wide.run"}}, // 24*i as 8*(i + 2*i)
		} {
			var got []string
			for _, w := range x.Words(members.Place{Type: id(c.of), Offset: c.offset, Stride: c.stride}) {
				got = append(got, w.Name)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%+v: got %q", c, got)
			}
		}
		union := x.Words(members.Place{Type: id("mixed"), Offset: 8})
		if len(union) != 2 || union[0].Prototype == nil || union[1].Kind != members.Data || union[1].Target != id("link") {
			t.Errorf("the union has %+v", union)
		}
	})

	t.Run("prototypes", func(t *testing.T) {
		at := func(i int) *ctype.Type {
			return x.Words(members.Place{Type: id("prototypes"), Offset: 8 * int64(i)})[0].Prototype
		}
		for i, want := range []bool{true, true, false, false, false, false} {
			if got := x.Fits(at(i).Ref, at(i).Params, at(0)); got != want {
				t.Errorf("that a function of prototype %d fits the first is %v", i, got)
			}
		}
		if !x.Fits(at(0).Ref, at(0).Params, at(3)) {
			t.Error("a caller cannot drop a result")
		}
	})

	t.Run("bases", func(t *testing.T) {
		if r := x.Relate(id("port"), id("writer")); !slices.Equal(r.Offsets, []int64{8}) || r.IsUnclear {
			t.Errorf("a second base is %+v", r)
		}
		if !x.Relate(id("shared"), id("reader")).IsUnclear || x.Relate(id("shared"), id("writer")).MayDerive() {
			t.Error("virtual bases are wrong")
		}
		if w := x.Words(members.Place{Type: id("port"), Offset: 8}); len(w) != 1 || w[0].Kind != members.VTable || w[0].ClassOffset != 8 {
			t.Errorf("the second vtable pointer is %+v", w)
		}
	})
}
