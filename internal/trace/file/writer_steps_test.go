package file

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestStepsGiveTheSameBytesAsSingleEvents(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var steps []Step
	for depth, now := 0, uint64(1000); len(steps) < 4*blockEvents; {
		now += r.Uint64N(200) - 10 // it may step back
		if step := (Step{Time: now}); depth > 0 && r.IntN(2) == 0 {
			steps, depth = append(steps, step), depth-1
		} else {
			step.Site, step.Used = SiteID(1+r.IntN(3)), uint32(16*depth)
			steps, depth = append(steps, step), depth+1
		}
	}
	written := func(write func(*StackWriter)) []byte {
		var out bytes.Buffer
		w := NewWriter(&out)
		s := w.AddStack(Stack{TID: 1})
		write(s)
		s.Close(0)
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	singly := written(func(s *StackWriter) {
		for _, step := range steps {
			if step.Site == 0 {
				s.Exit(step.Time, Return)
			} else {
				s.Enter(step.Site, step.Time, uint64(step.Used), 0)
			}
		}
	})
	if together := written(func(s *StackWriter) { s.Write(steps) }); !bytes.Equal(singly, together) || len(singly) < len(steps) {
		t.Errorf("%d bytes one by one, and %d others together", len(singly), len(together))
	}
}
