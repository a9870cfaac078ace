package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestTheSorterGivesTheSameWithAndWithoutAFile(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var want []string
	for i := range 2000 {
		want = append(want, fmt.Sprint("c", i%3, " u", i))
	}
	for _, maxBytes := range []int{1 << 20, 3000} {
		s := Sorter{MaxBytes: maxBytes}
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(want)) {
			if err := s.Add(&Event{Time: int64(i + 1), Verb: Update, User: fmt.Sprint("u", i), Cluster: fmt.Sprint("c", i%3)}); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		err := s.Drain(func(cluster string, record model.Record) error {
			var e Event
			err := e.Parse(record.Line)
			got = append(got, cluster+" "+e.User)
			return err
		})
		s.Close()
		if left, _ := os.ReadDir(scratch); err != nil || !slices.Equal(got, want) || len(left) > 0 || (len(s.runEnds) > 10) != (maxBytes == 3000) {
			t.Errorf("within %d bytes: %v, %d runs, %d files left, starts %q", maxBytes, err, len(s.runEnds), len(left), got[:5])
		}
	}
}

func TestStem(t *testing.T) {
	for name, want := range map[string]string{
		"web-5d9f8c7b6-x2lqp": "web", "web-5d9f8c7b6": "web", "report-29310540-bcdfg": "report", "agent-dockercfg-cm75r": "agent-dockercfg",
		"pvc-7d43877a-bea0-4c3c-8a2c-73b70994c047": "pvc", "db-0": "db-0", "app-pgsql-x2lqp": "app-pgsql", "kube-root-ca.crt": "kube-root-ca.crt", "x2lqp": "x2lqp",
	} {
		if got := Stem(model.Object{Name: name}); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
