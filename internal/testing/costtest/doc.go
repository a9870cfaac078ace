// Package costtest measures the CPU, memory, disk and delay of the real binary.
// It holds only benchmarks, which read /proc and so run on Linux. Each does a
// fixed amount of work: run them with -benchtime 1x.
package costtest
