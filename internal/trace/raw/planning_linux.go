package raw

import "time"

// The values of a site's plan, as in format.h. Any higher one is noPlan plus the number of a plan.
const (
	planAsked = 1
	noPlan    = 2
)

// BeginPlanning makes each entry hook ask for a plan at a new site, and wait for as long as PulsePlanning is called.
func (f *Folder) BeginPlanning() { f.control.planner.Store(1) }

// PulsePlanning does nothing once planning has ended.
func (f *Folder) PulsePlanning() {
	if pulse := f.control.planner.Load(); pulse != 0 {
		f.control.planner.CompareAndSwap(pulse, max(pulse+1, 1))
	}
}

// IsPlanning reports false after EndPlanning, or once a hook has given up waiting.
func (f *Folder) IsPlanning() bool { return f.control.planner.Load() != 0 }

// EndPlanning returns what IsPlanning did, and wakes AwaitQuestion.
func (f *Folder) EndPlanning() bool {
	wasPlanning := f.control.planner.Swap(0) != 0
	f.control.questions.Add(1)
	futex(&f.control.questions, futexWake, 1, nil)
	return wasPlanning
}

// AwaitQuestion waits a while for the count of questions to change, and returns it.
func (f *Folder) AwaitQuestion(count uint32, longest time.Duration) uint32 {
	f.awaitHook(&f.control.questions, count, longest)
	return f.control.questions.Load()
}

// Sites returns how many sites were asked for. The last may not have been written yet.
func (f *Folder) Sites() uint64 { return f.control.count[siteStore].Load() }

// IsAsking reports whether a hook waits for the site's plan.
func (s *Site) IsAsking() bool { return s.plan.Load() == planAsked }

// IsAnswered reports whether the site has its plan, or needs none.
func (s *Site) IsAnswered() bool { return s.plan.Load() >= noPlan }

// Answer gives the number of a plan, or 0 for none. A hook that has given up keeps its own answer.
func (s *Site) Answer(plan uint32) {
	s.plan.CompareAndSwap(planAsked, noPlan+plan)
	futex(&s.plan, futexWake, 1, nil)
}
