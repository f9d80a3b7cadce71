package record

import (
	"slices"
	"sync"
	"time"

	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// planner tells an entry hook, which waits at each new site, whether to copy arguments there and how.
// It runs beside the packer, which may be far behind, and so has its own view of the folder and its own builder.
type planner struct {
	folder    *raw.Folder
	plans     *raw.Plans
	sites     siteTable
	arguments *argumentReader
	options   calls.Options
	wants     func(*file.Function) bool

	seen      uint32   // sites
	undecided []uint32 // of those, the ones whose hooks have yet to say whether they ask
	hasMatch  bool

	running sync.WaitGroup
	stop    chan struct{}
}

// mostPlannedModules is how many files are kept open. A test suite may run thousands of programs.
const mostPlannedModules = 256

// planningPulse is well within the time after which a hook takes the recorder for dead.
const planningPulse = 100 * time.Millisecond

// newPlanner must come before the command starts. It returns nil if no arguments are wanted.
func newPlanner(path string, o Options) (*planner, error) {
	if o.Arguments == nil {
		return nil, nil
	}
	folder, err := raw.Join(path)
	if err != nil {
		return nil, err
	}
	plans, err := raw.NewPlans(path)
	if err != nil {
		folder.Close()
		return nil, err
	}
	p := &planner{folder: folder, plans: plans, sites: newSideTable(folder, o.Calls), options: o.Calls, wants: o.Arguments, stop: make(chan struct{})}
	folder.BeginPlanning()
	return p, nil
}

func (p *planner) start(arguments *argumentReader) {
	if p != nil {
		p.arguments = arguments
		p.running.Go(p.answer)
		p.running.Go(p.pulse)
	}
}

// pulse goes on while a large program's debug information is read.
func (p *planner) pulse() {
	ticker := time.NewTicker(planningPulse)
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
			p.folder.PulsePlanning()
		}
	}
}

func (p *planner) answer() {
	for questions := uint32(0); p.folder.IsPlanning(); questions = p.folder.AwaitQuestion(questions, planningPulse) {
		for uint64(p.seen) < p.folder.Sites() {
			p.seen++
			p.undecided = append(p.undecided, p.seen)
		}
		p.undecided = slices.DeleteFunc(p.undecided, func(n uint32) bool {
			site := p.folder.Site(n)
			if site != nil && site.IsAsking() {
				site.Answer(p.planFor(n, site))
			}
			return site != nil && site.IsAnswered()
		})
	}
}

// planFor returns 0 if the site's arguments are not wanted.
func (p *planner) planFor(n uint32, site *raw.Site) uint32 {
	if len(p.sites.modules) > mostPlannedModules {
		p.sites.builder.Close()
		p.sites = newSideTable(p.folder, p.options)
	}
	p.sites.learn(n, 0)
	entered := p.sites.builder.Entered(p.sites.known(n))
	if !entered.IsKept || !p.wants(&entered.Function) {
		return 0
	}
	p.hasMatch = true
	return p.plans.Add(p.arguments.planFor(site, p.folder.Module(site.Modules[2]), entered))
}

// finish lets any hook go on, and returns what the trace's readers should know.
func (p *planner) finish() (warnings []string) {
	if p == nil || p.folder == nil {
		return nil
	}
	wasGivenUp := !p.folder.EndPlanning()
	close(p.stop)
	p.running.Wait()
	p.sites.builder.Close()
	p.folder.Close()
	p.folder = nil
	switch {
	case wasGivenUp:
		return []string{"the recorder stalled and the program went on without it, so some calls lack their arguments"}
	case !p.hasMatch:
		return []string{"--args fits no function that was recorded"}
	}
	return nil
}
