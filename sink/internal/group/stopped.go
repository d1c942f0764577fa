package group

// Stopped is the error of a source that was told to stop. It says which topics there were,
// so that a sink which ends for being idle can tell having read all from having found none.
type Stopped struct {
	Cause error
	// Missing are the named topics that do not exist.
	Missing []string
	// Empty means that there is no topic to read.
	Empty bool
}

func (s *Stopped) Error() string { return s.Cause.Error() }

func (s *Stopped) Unwrap() error { return s.Cause }
