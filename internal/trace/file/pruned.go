package file

const prunedRecord = 21

// AddPruned notes that a function's calls are left out from here on, so that its figures are only the least.
func (w *Writer) AddPruned(f FunctionID) { w.record(prunedRecord, nil, uint64(f)) }
