// Package launch runs a user's command as a shell would: with our standard
// streams and signals, and with a shell's exit statuses. It works on Linux.
package launch

// NotStarted is the error of a command that cannot be run.
type NotStarted struct {
	message string
	Status  int
}

func (e *NotStarted) Error() string { return e.message }
