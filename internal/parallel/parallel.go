// Package parallel spreads numbered jobs over the cores in such a way that the
// outcome, errors included, does not depend on how many there are.
package parallel

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// SetWorkers limits the whole program to n cores. An n of 0 changes nothing.
func SetWorkers(n int) {
	const most = 1024
	if n > 0 {
		runtime.GOMAXPROCS(min(n, most))
	}
}

// Workers returns how many workers serve the given number of jobs.
func Workers(jobs int) int {
	return max(1, min(runtime.GOMAXPROCS(0), jobs))
}

// Each calls do for every job in [0, jobs) and returns the error of the lowest
// job that failed. If that job panicked, the caller panics with a *Panic.
func Each(jobs int, do func(job int) error) error {
	return EachWith(jobs, func() struct{} { return struct{}{} }, func(_ struct{}, job int) error { return do(job) })
}

// Do runs a few different jobs.
func Do(jobs ...func()) {
	_ = Each(len(jobs), func(i int) error {
		jobs[i]()
		return nil
	})
}

// EachWith is Each with scratch state, made once for each worker.
func EachWith[S any](jobs int, newScratch func() S, do func(scratch S, job int) error) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failedAt = jobs
		failure  error
		panicked *Panic
	)
	fail := func(job int, err error, p *Panic) {
		next.Store(int64(jobs))
		mu.Lock()
		defer mu.Unlock()
		if job < failedAt {
			failedAt, failure, panicked = job, err, p
		}
	}
	work := func() {
		job := -1
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if cause := recover(); cause != nil {
				fail(job, nil, Recovered(cause))
			}
		}()
		scratch := newScratch()
		// Jobs start in order, so all below a failed one have started and will finish.
		for job = int(next.Add(1) - 1); job < jobs; job = int(next.Add(1) - 1) {
			if err := do(scratch, job); err != nil {
				fail(job, err, nil)
			}
		}
	}
	var others sync.WaitGroup
	for range Workers(jobs) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	if panicked != nil {
		panic(panicked)
	}
	return failure
}

// EachIfLarge is Each for jobs that share an input of the given size. A small
// input is done in the caller, since waking a thread would take longer.
func EachIfLarge(inputBytes, jobs int, do func(job int) error) error {
	const smallestShared = 256 << 10
	if inputBytes >= smallestShared {
		return Each(jobs, do)
	}
	for job := range jobs {
		if err := do(job); err != nil {
			return err
		}
	}
	return nil
}
