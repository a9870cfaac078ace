//go:build linux

package costtest

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// auditSecond is one second of a cluster: ten reads, five renewed Leases, a
// poll of five of its 300 Queues, three writes of a rollout, and a round of a fight.
func auditSecond(second int) (log audittest.Log) {
	operator, at := audittest.Account("ops/queue-operator"), time.Duration(second)*time.Second
	containers := strings.Repeat(`{"name":"main","image":"example.com/web:v1","args":["--port","80"]},`, 10)
	add := func(user, verb, object, members string) {
		r := audittest.Request{At: at + time.Duration(len(log)*len(log)*(second%7+1)%997)*time.Millisecond, User: user, Verb: verb, Object: object}
		if members != "" {
			r.Body = audittest.Object("Thing", 100*second+len(log), members)
			r.Reply = r.Body
		}
		log = append(log, r)
	}
	for i := range 10 {
		add(operator, "get", fmt.Sprint("secrets:shop/s", i), "")
	}
	for i := range 5 {
		add(fmt.Sprint("system:node:n", i), "update", fmt.Sprint("coordination.k8s.io/leases:kube-node-lease/n", i), `"spec":{}`)
	}
	for i := range 5 * (second % 2) * 2 {
		add(operator, "patch", fmt.Sprintf("example.com/queues:shop/q%d/status", second%60*5+i), fmt.Sprintf(`"status":{"phase":"Ready","seen":%d}`, second))
	}
	for i := range 3 {
		add("system:node:n0", "patch", fmt.Sprintf("pods:shop/api-5d9f8c7b6-x%04d/status", (3*second+i)%10_000), `"spec":{"containers":[`+containers+`{}]}`)
	}
	for i, user := range []string{operator, audittest.Account("argocd/argocd")} {
		add(user, "update", "apps/deployments:shop/web", fmt.Sprintf(`"spec":{"replicas":%d,"template":{"containers":[%s{}]}}`, i+1, containers))
	}
	return log
}

func BenchmarkScanAudit(b *testing.B) {
	binary := programtest.Loopwatch(b)
	scan := func(length time.Duration, bodies bool) func(*testing.B) {
		return func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "audit.log"))
			check(b, err)
			defer file.Close()
			out, events := bufio.NewWriter(file), 0
			for second := range int(length / time.Second) {
				log := auditSecond(second)
				if events += len(log); !bodies {
					log = log.WithoutBodies()
				}
				fmt.Fprint(out, log.Text())
			}
			check(b, out.Flush())
			alerts, cpuSeconds, peak := runScan(b, binary, file.Name())
			if !strings.Contains(alerts, `"write-fight"`) || strings.Count(alerts, "\n") != 1 {
				b.Fatalf("not the one fight: %.500s", alerts)
			}
			report(b, events, cpuSeconds, peak)
		}
	}
	b.Run("metadata", scan(time.Hour, false))
	b.Run("bodies", scan(time.Hour, true))
	b.Run("tenfold", scan(10*time.Hour, true))
}
