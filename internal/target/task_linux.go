package target

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// task is what /proc says of a thread.
type task struct {
	name, state string
	innerTID    int
}

// readTasks must come before the threads are stopped, which hides their states.
func readTasks(pid int) map[int]task {
	tasks := map[int]task{}
	for _, tid := range threadIDs(pid) {
		tasks[tid] = readTask(tid)
	}
	return tasks
}

func readTask(tid int) (t task) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid)) // a thread that has ended has none
	for line := range strings.SplitSeq(string(status), "\n") {
		switch key, value, _ := strings.Cut(line, ":\t"); key {
		case "Name":
			t.name = strings.NewReplacer(`\\`, `\`, `\n`, "\n").Replace(value)
		case "State":
			letter, _, _ := strings.Cut(value, " ")
			t.state = map[string]string{"R": "running", "S": Sleeping, "D": "uninterruptible", "T": "stopped"}[letter]
		case "NSpid": // its ID in each namespace, from the outermost
			t.innerTID, _ = strconv.Atoi(value[strings.LastIndexByte(value, '\t')+1:])
		}
	}
	return t
}

func (t *Target) describeThreads(tasks map[int]task) {
	for i := range t.Threads {
		thread := &t.Threads[i]
		known, isKnown := tasks[thread.TID]
		if !isKnown { // it has started since
			known = readTask(thread.TID)
		}
		thread.Name, thread.State, thread.InnerTID = known.name, known.state, known.innerTID
	}
}
