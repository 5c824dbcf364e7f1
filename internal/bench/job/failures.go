package job

// Attempts is how often a failing record is tried.
const Attempts = 3

// Fails picks the 1% of records that always fail. Spring's side has the same rule.
func Fails(offset int64) bool { return offset%100 == 50 }

// Failing counts a topic's failing records.
func (t Topic) Failing() int { return t.Partitions * int((t.End()+49)/100) }

// DeadLetters names a run's own dead-letter topic.
func DeadLetters(group string) string { return group + "-dlt" }
