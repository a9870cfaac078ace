package model

import "time"

// Record is one log line as a shipper delivered it.
type Record struct {
	// Time is the envelope's time, or zero where the transport carries none.
	// It is never the time of arrival: a retried batch must equal the first.
	Time time.Time
	// Line is the text that the process wrote, without its line ending. Where
	// a shipper has split the line into keys, it is those keys as a JSON object.
	Line string
	// Partial is set for the start of a line that the container runtime split, if its end is in a later chunk.
	Partial bool
}

// Batch is a run of records from one source, in the order in which they were sent.
//
// A batch equal to a recent one, in source, times and lines, is taken for a
// shipper's retry and dropped. Whoever cuts or gathers batches must therefore
// cut the same input in the same places every time, and never join two.
type Batch struct {
	Source  Source
	Records []Record
	// Distinct exempts the batch from that test. It is for transports that send
	// one line a message, where two equal messages are two real lines.
	Distinct bool
}
