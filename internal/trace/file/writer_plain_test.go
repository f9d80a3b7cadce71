package file

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestPlainEventsGiveTheSameBytesAsAnyOthers(t *testing.T) {
	type step struct {
		Time, Used uint64
		Site       SiteID // 0 for a return
	}
	r := rand.New(rand.NewPCG(1, 2))
	var steps []step
	for depth, now := 0, uint64(1000); len(steps) < 4*blockEvents; {
		now += r.Uint64N(200) - 10 // it may step back
		if e := (step{Time: now}); depth > 0 && r.IntN(2) == 0 {
			steps, depth = append(steps, e), depth-1
		} else {
			e.Site, e.Used = SiteID(1+r.IntN(3)), uint64(16*depth)
			steps, depth = append(steps, e), depth+1
		}
	}
	plain := 0
	written := func(triesPlain bool) []byte {
		var out bytes.Buffer
		w := NewWriter(&out)
		s := w.AddStack(Stack{TID: 1})
		for _, e := range steps {
			switch {
			case triesPlain && e.Site == 0 && s.IsPlainReturn(e.Time):
				s.ReturnPlain(e.Time)
				plain++
			case triesPlain && e.Site != 0 && s.IsPlainEntry(e.Site, e.Time, e.Used):
				s.EnterPlain(e.Site, e.Time, e.Used)
				plain++
			case e.Site == 0:
				s.Exit(e.Time, Return)
			default:
				s.Enter(e.Site, e.Time, e.Used, 0)
			}
		}
		s.Close(0)
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	if want, got := written(false), written(true); !bytes.Equal(got, want) || plain < len(steps)/5 {
		t.Errorf("%d bytes with %d plain events of %d, and %d others with none", len(got), plain, len(steps), len(want))
	}
}
