package schedule

// Bytes is the size of all unfinished records.
func (s *Scheduler[O, T]) Bytes() int { return s.bytes }
