package elfedit_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func seeds(t testing.TB) (files [][]byte) {
	const source = "struct s { int x; } v; int main(void) { return v.x; }"
	for _, flags := range []string{"-c", "-c -fdebug-types-section", "-shared -fPIC -nostdlib -Wl,-z,max-page-size=4096,-z,noseparate-code,-z,norelro,--emit-relocs"} {
		files = append(files, compile(t, source, "gcc -g "+flags).Read("in"))
	}
	return files
}

// checkEdit requires that whatever is not refused gives a file that can be read.
func checkEdit(t *testing.T, data []byte, strip bool) {
	before := slices.Clone(data)
	file, err := elffile.Parse("in", data)
	if err != nil {
		return
	}
	image, err := elfedit.Apply(file, change("contents", strip))
	if err != nil {
		return
	}
	var out bytes.Buffer
	if err := image.Write(&out); err != nil || uint64(out.Len()) != image.Size() {
		t.Fatalf("wrote %d of %d bytes (%v)", out.Len(), image.Size(), err)
	}
	result, err := elffile.Parse("out", out.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if s := result.Section(added); s == nil || string(result.Raw(s)) != "contents" {
		t.Fatal("the added section is lost")
	}
	if !bytes.Equal(data, before) {
		t.Fatal("the input changed")
	}
}

func FuzzApply(f *testing.F) {
	for _, data := range seeds(f) {
		f.Add(data, false)
		f.Add(data, true)
	}
	f.Fuzz(checkEdit)
}

// The fuzzer seldom hits on a plausible index or type, so this aims at the headers.
func TestDamagedHeaders(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, seed := range seeds(t) {
		f := must(elffile.Parse("in", seed))
		tables := []elffile.Range{{Offset: 16, Size: uint64(f.HeaderSize()) - 16 + f.SegmentTable.Size}, f.SectionTable, f.SectionTable}
		for round := range 20000 {
			data := slices.Clone(seed)
			for range 1 + random.IntN(4) {
				table := tables[random.IntN(len(tables))]
				value := random.Uint64N([]uint64{4, 32, uint64(len(seed)), 1 << 32}[random.IntN(4)])
				f.Order.Put(data[table.Offset+random.Uint64N(table.Size)&^3:][:4], value)
			}
			checkEdit(t, data, round%2 == 0)
		}
	}
}
