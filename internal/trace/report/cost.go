package report

import (
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/view"
)

// A call's time has one hook's cost in it, and two for each call inside it. What a hook costs shows in the quickest
// function that is called often. If that takes 12 ns, and parse takes 30 us with 1,000 calls inside it, then
// 2,001 hooks of 12 ns make up 24 us of that.
const (
	sampleCalls = 100
	dearestHook = 30    // nanoseconds; a function that takes longer does work of its own
	leastHooks  = 1_000 // fewer are lost in the noise
)

// weighHooks marks the functions whose total time is mostly that of the hooks. Rows has one for each function of the view.
func (p *Profile) weighHooks(v *view.View, rows []functionRow) error {
	// The hooks of calls that were recorded have run, whether or not the view keeps them.
	recorded := rows
	if whole := v.WithAllCallees(); whole != v {
		t, err := tallyOf(whole, false)
		if err != nil {
			return err
		}
		recorded = t.rows(whole)
	}
	p.hookCost = dearestHook
	for i := range recorded {
		if row := &recorded[i]; row.Calls >= sampleCalls {
			p.hookCost = min(p.hookCost, max(row.P50, 1))
		}
	}
	for i := range rows {
		row := &recorded[i]
		rows[i].IsMostlyHooks = row.hooks >= leastHooks && row.hooks*p.hookCost > row.Total/2
	}
	return nil
}

func (p *Profile) printCostNote(out printer) {
	var swamped []string
	for _, row := range p.Functions {
		if row.IsMostlyHooks {
			swamped = append(swamped, row.label)
		}
	}
	if swamped != nil {
		out.printf("\nThe hooks cost about %d ns each, which is over half of the total time of %s.\n", p.hookCost, status.Examples(swamped))
	}
}
