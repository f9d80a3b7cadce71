package launch

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A child of Go can be made to ignore a signal only if its parent ignores it too, and we must hear of the child's end
// and pass signals on. So a command that is to ignore some is started through a proxy: a copy of this program
// that sets the signals up, and then becomes the command.

const (
	proxyName = "innards (starting a command)"
	// hidingPrefix leads each variable of the proxy's environment, so that LD_PRELOAD or GODEBUG acts on the command alone.
	hidingPrefix = "_"
)

func startByProxy(path string, args, env []string, signals inheritance) (*exec.Cmd, error) {
	hidden := make([]string, len(env))
	for i, variable := range env {
		hidden[i] = hidingPrefix + variable
	}
	args = append([]string{proxyName, fmt.Sprint(signals.ignored), fmt.Sprint(signals.blocked), path}, args...)
	return spawn("/proc/self/exe", args, hidden)
}

// ServeAsProxy does nothing, and returns nil, unless Start began this process. Then it returns only if it cannot become the command.
func ServeAsProxy(args []string) *NotStarted {
	if len(args) < 5 || args[0] != proxyName {
		return nil
	}
	ignored, _ := strconv.ParseUint(args[1], 10, 64)
	blocked, _ := strconv.ParseUint(args[2], 10, 64)
	for s := unix.Signal(1); s <= lastSignal; s++ {
		if signalSet(ignored).has(s) {
			ignore(s)
		}
	}
	env := os.Environ()
	for i := range env {
		env[i] = strings.TrimPrefix(env[i], hidingPrefix)
	}
	return notStarted(args[4], withMask(signalSet(blocked), func() error {
		return orByShell(args[3], args[4:], func(path string, args []string) error { return unix.Exec(path, args, env) })
	}))
}
