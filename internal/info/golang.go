package info

import (
	"errors"

	"github.com/innards-dev/innards/internal/format/gopcln"
	"github.com/innards-dev/innards/internal/status"
)

// lookAtGoTable lists nothing for a file that is not from Go.
func (s *survey) lookAtGoTable() {
	item := Item{Name: "go-table", State: Present}
	switch table, err := s.program.GoTable(); {
	case errors.Is(err, gopcln.ErrVersion):
		item.State, item.Detail = Unusable, s.cause(err)
		s.add(item)
	case err != nil:
		s.addFault(item, err)
	case table != nil:
		item.Bytes, item.Detail = table.Size, status.Count(table.Len(), "function")+", with lines and frame sizes"
		s.add(item)
	}
}

func (s *survey) hasGoTable() bool {
	table, _ := s.program.GoTable()
	return table != nil
}
