// Package faulttest tests loopwatch's promise on real processes: it builds the
// binary, kills and pauses it and its NATS servers under load, and compares the
// outcome with what `loopwatch scan` finds in the same logs. It holds only tests.
//
// A plain `go test` runs the quicker tests, and -short none. To run them all, in their long forms:
//
//	SLOW_TESTS=1 go test ./internal/testing/faulttest -v -timeout 1h -kills 1000 -rounds 15 -max-takeover 10s
package faulttest
