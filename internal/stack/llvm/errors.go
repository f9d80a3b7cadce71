package llvm

// SectionError is a fault in one of LLVM's two sections, and not in what they are read together with.
type SectionError struct {
	Section string
	Cause   error
}

func (e *SectionError) Error() string { return e.Cause.Error() }
func (e *SectionError) Unwrap() error { return e.Cause }
