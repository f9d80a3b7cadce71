//go:build !unix

package link

import "errors"

func become(string, []string) error { return errors.ErrUnsupported }
