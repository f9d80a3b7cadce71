package file

import "github.com/innards-dev/innards/internal/binio"

// leastNamedRecord is the size of the shortest record that defines an ID, so no
// ID can exceed the file's size divided by it.
const leastNamedRecord = 6

// record is one record as it is stored. Fields that it lacks read as zero.
type record struct {
	kind    uint64
	numbers []uint64
	strings []string
}

func (c *record) number(i int) uint64 {
	if i < len(c.numbers) {
		return c.numbers[i]
	}
	return 0
}

func (c *record) string(i int) string {
	if i < len(c.strings) {
		return c.strings[i]
	}
	return ""
}

func (c *record) read(r *binio.Reader) {
	c.kind, c.numbers, c.strings = r.ULEB(), c.numbers[:0], nil
	numbers, strings := r.ULEB(), r.ULEB()
	for ; numbers > 0 && r.Err == nil; numbers-- {
		c.numbers = append(c.numbers, r.ULEB())
	}
	for ; strings > 0 && r.Err == nil; strings-- {
		c.strings = append(c.strings, string(r.Bytes(r.ULEB())))
	}
}

func (t *Trace) takeRecords(r *binio.Reader) {
	var c record
	for r.Len() > 0 {
		c.read(r)
		id := c.number(0)
		definesID := (c.kind >= processRecord && c.kind <= siteRecord) || c.kind == moduleRecord || c.kind == parametersRecord
		if definesID && (id == 0 || id > uint64(t.size/leastNamedRecord)) {
			r.Failf("impossible ID %d", id)
			return
		}
		switch c.kind {
		case processRecord:
			define(&t.Processes, id, Process{int(c.number(1)), int(c.number(2)), c.strings})
		case functionRecord:
			define(&t.Functions, id, Function{c.string(0), c.string(1), c.number(1), c.string(2), int(c.number(2)), c.string(3)})
		case siteRecord:
			define(&t.Sites, id, Site{FunctionID(c.number(1)), c.string(0), c.number(2), c.string(1), int(c.number(3)), TailCall(c.number(4))})
		case parametersRecord:
			define(&t.parameters, id, c.parameters())
		case stackRecord:
			t.stack(id).Stack = Stack{ProcessID(c.number(1)), int(c.number(2)), int(c.number(3))}
		case deepestRecord:
			s := t.stack(id)
			for i := 1; i+1 < len(c.numbers); i += 2 {
				s.Deepest = append(s.Deepest, Frame{SiteID(c.numbers[i]), uint32(c.numbers[i+1])})
			}
		case doubtRecord:
			s := t.stack(id)
			s.isDoubted, s.sureLevels = true, c.number(1)
		case workRecord, turnRecord, statesRecord, watchedRecord, horizonRecord, summedRecord:
			t.takeTiming(&c)
		case lossRecord:
			t.Losses = append(t.Losses, Loss{c.number(0), c.string(0)})
		case prunedRecord:
			t.Pruned = append(t.Pruned, FunctionID(id))
		case filterRecord:
			t.Filter = c.filter()
		default:
			t.Measures.take(&c)
		}
	}
}

// define sets an element of a table. Those before it that were lost with a
// damaged block become the unknown one.
func define[T any](table *[]T, id uint64, value T) {
	for uint64(len(*table)) <= id {
		*table = append(*table, (*table)[0])
	}
	(*table)[id] = value
}

// forgetMissingNames makes every ID a valid index.
func (t *Trace) forgetMissingNames() {
	t.forgetMissing(len(t.Sites))
	for i := range t.Sites {
		forgetFrom(&t.Sites[i].Function, len(t.Functions))
	}
	for _, s := range t.Stacks {
		forgetFrom(&s.Process, len(t.Processes))
		for i := range s.Deepest {
			forgetFrom(&s.Deepest[i].Site, len(t.Sites))
		}
	}
}

func forgetFrom[ID ~uint32](id *ID, limit int) {
	if uint64(*id) >= uint64(limit) {
		*id = 0
	}
}
