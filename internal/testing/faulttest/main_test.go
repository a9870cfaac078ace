//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	// So that a change to the product is a change to these tests, whose results Go caches.
	_ "github.com/loopwatch/loopwatch/internal/app"
)

var (
	kills       = flag.Int("kills", 12, "how often to kill loopwatch")
	rounds      = flag.Int("rounds", 1, "how often to put the cluster through its faults")
	seed        = flag.Uint64("seed", 1, "seed for the moments of the kills")
	writeFolder = flag.String("write-folder", "", "write testdata/NAME.tar.gz, a data folder of this release")
)

// These variables make the test binary a NATS server, and tell the tests where loopwatch was built.
const (
	natsConfigVariable = "FAULTTEST_NATS_CONFIG"
	binaryVariable     = "FAULTTEST_BINARY"
)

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
	dir, err := os.MkdirTemp("", "faulttest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "loopwatch")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../../cmd/loopwatch").CombinedOutput(); err != nil {
		return fmt.Errorf("build loopwatch: %w\n%s", err, output)
	}
	if err := os.Setenv(binaryVariable, binary); err != nil {
		return err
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
