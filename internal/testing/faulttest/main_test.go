//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

var (
	kills       = flag.Int("kills", 12, "how often to kill loopwatch")
	rounds      = flag.Int("rounds", 1, "how often to put the cluster through its faults")
	maxTakeover = flag.Duration("max-takeover", 0, "fail if a takeover in the cluster takes longer; 0 only reports the times")
	seed        = flag.Uint64("seed", 1, "seed for the moments of the kills")
	writeFolder = flag.String("write-folder", "", "write testdata/NAME.tar.gz, a data folder of this release")
)

// natsConfigVariable makes the test binary a NATS server.
const natsConfigVariable = "FAULTTEST_NATS_CONFIG"

func TestMain(m *testing.M) {
	run := func() error { return runTests(m) }
	if os.Getenv(natsConfigVariable) != "" {
		run = runNATS
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	flag.Parse()
	if testing.Short() {
		fmt.Println("the fault tests are skipped with -short")
		return nil
	}
	// The tests mostly wait for time-outs, so more of them can run at once than there are cores.
	if parallel := flag.Lookup("test.parallel"); parallel.Value.String() == parallel.DefValue {
		if err := parallel.Value.Set("4"); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

func runNATS() error {
	options, err := server.ProcessConfigFile(os.Getenv(natsConfigVariable))
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return nil
}
