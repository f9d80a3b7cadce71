package compat

import (
	"errors"

	"github.com/innards-dev/innards/internal/types/link"
)

func ld(call Call) int {
	err := link.Link(call.Name, call.Args, call.Stdout, call.Log)
	if failed, ok := errors.AsType[link.FailedError](err); ok {
		return int(failed)
	}
	if err != nil {
		call.Log.Say(err.Error())
		return 1
	}
	return 0
}
