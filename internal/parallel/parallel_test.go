package parallel

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
)

// withWorkers is why these tests do not run in parallel.
func withWorkers(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func TestEveryJobRunsOnce(t *testing.T) {
	withWorkers(t, 4)
	for _, jobs := range []int{0, 1, 1000} {
		for _, size := range []int{0, 1 << 30} {
			runs := make([]int, jobs)
			err := EachIfLarge(size, jobs, func(job int) error { runs[job]++; return nil })
			if err != nil || !slices.Equal(runs, slices.Repeat([]int{1}, jobs)) {
				t.Errorf("runs %v (%v)", runs, err)
			}
		}
	}
}

func TestTheLowestFailureWins(t *testing.T) {
	withWorkers(t, 4)
	for _, panics := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		outcome := func() (text string) {
			defer func() {
				if p := recover(); p != nil {
					text = fmt.Sprint("panic ", Recovered(p).Cause)
				}
			}()
			secondEnded := make(chan struct{})
			return fmt.Sprint(Each(2, func(job int) error {
				if job == 0 {
					<-secondEnded
				} else {
					defer close(secondEnded)
				}
				if panics[job] {
					panic(job)
				}
				return fmt.Errorf("error %d", job)
			}))
		}
		want := "error 0"
		if panics[0] {
			want = "panic 0"
		}
		if got := outcome(); got != want {
			t.Errorf("panics %v: got %s, want %s", panics, got, want)
		}
	}
}
