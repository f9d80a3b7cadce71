package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestExpectPutsOffOneCollection(t *testing.T) {
	t.Setenv("GOGC", "")
	runtime.GC()
	Expect(10 * firstGoal)
	if percent() != 10*defaultPercent {
		t.Fatalf("the heap may grow by %d%%", percent())
	}
	for tries := 0; percent() != defaultPercent; tries++ {
		runtime.GC()
		if tries == 10_000 {
			t.Fatalf("it may still grow by %d%%", percent())
		}
		time.Sleep(time.Millisecond)
	}
}

func TestTheUsersSettingStands(t *testing.T) {
	t.Setenv("GOGC", "50")
	before := percent()
	Expect(10 * firstGoal)
	defer CollectLess(300)()
	if percent() != before {
		t.Errorf("%d%% became %d%%", before, percent())
	}
}

func TestReserveKeepsWhatIsWrittenMeanwhile(t *testing.T) {
	const n = leastPopulated
	list := Reserve[int32](n)
	for i := range int32(n) {
		list = append(list, i)
	}
	for i, got := range list {
		if int(got) != i || cap(list) != n {
			t.Fatalf("item %d of %d is %d", i, cap(list), got)
		}
	}
}
