package catch

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/launch"
)

// pollInterval is how soon a crash is seen. The process waits for that, with its other threads halted.
const pollInterval = 10 * time.Millisecond

// Run runs a command to its end, and returns its exit status as a shell would give it.
func Run(args []string, o Options) (int, error) {
	reports, err := openInbox(o)
	if err != nil {
		return 0, err
	}
	defer reports.close()
	var obstacle string
	child, err := launch.Start(args, func(path string) ([]string, error) {
		obstacle = obstacleIn(path)
		if obstacle != "" {
			o.Log.Warnf(args[0], "%s", obstacle)
		}
		return environment(reports)
	})
	if failure, ok := errors.AsType[*launch.NotStarted](err); ok {
		o.Log.Say(failure.Error())
		return failure.Status, nil
	} else if err != nil {
		return 0, err
	}
	defer child.Release()
	child.LetGoOfOutput()
	supervise(child, reports)
	if reports.shown == 0 && obstacle == "" && child.Crashed() {
		o.Log.Warnf(args[0], "%s gave no backtrace here (the program may have replaced the handler, blocked the signal, cleared LD_PRELOAD, crashed before the handler was installed, overflowed the stack of a thread that the C library started, written past the top of a thread's stack, or had no way left to send one)",
			unix.SignalName(child.Signal))
	}
	return child.Status, nil
}

func supervise(child *launch.Child, reports *inbox) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-poll.C:
			reports.show(false)
		case <-child.Ended:
			reports.show(true)
			return
		}
	}
}
