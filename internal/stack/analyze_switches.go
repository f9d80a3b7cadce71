package stack

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// ApplySwitches fills in what the command line left open from the GNATstack
// switches of a project. Only those that change the figures count: the roots, -d and -u.
func (o *Options) ApplySwitches(switches []string) error {
	rootsOpen := o.Entries == nil && o.Patterns == nil && !o.All
	dynamicOpen, externalOpen := o.DynamicFrame == nil, o.External == nil
	for i := 0; i < len(switches); i++ {
		word := strings.TrimSpace(switches[i])
		o.All = o.All || (rootsOpen && word == "-a")
		if len(word) < 2 || word[0] != '-' || !strings.ContainsAny(word[1:2], "erdu") {
			continue
		}
		value := strings.TrimLeft(word[2:], "= ")
		if value == "" && i+1 < len(switches) {
			i++
			value = switches[i]
		}
		var err error
		switch letter := word[1]; {
		case letter == 'e' && rootsOpen:
			o.Entries = append(o.Entries, symname.SplitList(value)...)
		case letter == 'r' && rootsOpen:
			var pattern *regexp.Regexp
			pattern, err = regexp.Compile("(?i)" + value)
			o.Patterns = append(o.Patterns, pattern)
		case letter == 'd' && dynamicOpen:
			o.DynamicFrame, err = parseSize(value)
		case letter == 'u' && externalOpen:
			o.External, err = parseSize(value)
		}
		if err != nil {
			return fmt.Errorf("switch %s of package Stack: %w", word[:2], err)
		}
	}
	return nil
}

func parseSize(text string) (*int64, error) {
	bytes, err := strconv.ParseUint(text, 10, 48)
	if err != nil {
		return nil, fmt.Errorf("%q is not a number of bytes", text)
	}
	return new(int64(bytes)), nil
}
