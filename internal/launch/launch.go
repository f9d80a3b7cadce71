// Package launch runs a user's command as a shell would: with our standard
// streams and signals, and with a shell's exit statuses. It works on Linux.
package launch
