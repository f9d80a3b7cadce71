//go:build !linux

package launch

// ServeAsProxy does nothing, since no command is started here.
func ServeAsProxy([]string) *NotStarted { return nil }
