//go:build unix

package faulttest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"
)

// cluster is one or more NATS servers, each a process, set up as the operations page asks.
type cluster struct {
	t     *testing.T
	nodes []*process
	url   string
}

// newCluster prepares the servers, and starts none.
func newCluster(t *testing.T, size int) *cluster {
	self, err := os.Executable()
	must(t, err)
	var clients, peers []string
	for range size {
		clients, peers = append(clients, reserveAddress(t)), append(peers, reserveAddress(t))
	}
	c := &cluster{t: t, url: "nats://" + strings.Join(clients, ",nats://")}
	for i := range size {
		name, dir := fmt.Sprint("nats-", i), t.TempDir()
		config := fmt.Sprintf("logtime: true\nserver_name: %s\nlisten: %q\njetstream { store_dir: %q, max_file_store: 1GB, sync_interval: always }\n", name, clients[i], dir)
		if size > 1 {
			config += fmt.Sprintf("cluster { name: test, listen: %q, routes: [\"nats://%s\"] }\n", peers[i], strings.Join(peers, `", "nats://`))
		}
		path := filepath.Join(dir, "nats.conf")
		must(t, os.WriteFile(path, []byte(config), 0o600))
		c.nodes = append(c.nodes, newProcess(t, name, []string{self}, natsConfigVariable+"="+path))
	}
	return c
}

func (c *cluster) start() *cluster {
	for _, node := range c.nodes {
		node.launch()
	}
	return c
}

// setting points loopwatch at the cluster.
func (c *cluster) setting() string { return "LOOPWATCH_NATS_URL=" + c.url }

// leader returns the node that leads a stream, once every copy of every stream is up to date.
func (c *cluster) leader(stream string) (leader *process) {
	c.t.Helper()
	eventually(c.t, func() error {
		conn, err := nats.Connect(c.url)
		if err != nil {
			return err
		}
		defer conn.Close()
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		streams := js.ListStreams(c.t.Context())
		var errs []error
		leader = nil
		for info := range streams.Info() {
			current := 0
			for _, peer := range info.Cluster.Replicas {
				if peer.Current {
					current++
				}
			}
			if current != len(c.nodes)-1 {
				errs = append(errs, fmt.Errorf("%s has %d followers up to date", info.Config.Name, current))
			}
			for _, node := range c.nodes {
				if info.Config.Name == stream && node.name == info.Cluster.Leader {
					leader = node
				}
			}
		}
		if leader == nil {
			errs = append(errs, fmt.Errorf("%s has no leader", stream))
		}
		return errors.Join(append(errs, streams.Err())...)
	})
	return leader
}

// repeatHeartbeatOf makes a job's owner seem alive, by repeating its heartbeat until stop is called.
func (c *cluster) repeatHeartbeatOf(job string) (stop func()) {
	conn, err := nats.Connect(c.url)
	must(c.t, err)
	c.t.Cleanup(conn.Close)
	beats, err := conn.SubscribeSync("loopwatch.members")
	must(c.t, err)
	var beat *nats.Msg
	for beat == nil || !strings.Contains(gjson.GetBytes(beat.Data, "running").Raw, job) {
		beat, err = beats.NextMsg(time.Minute)
		must(c.t, err)
	}
	go func() {
		for conn.Publish(beat.Subject, beat.Data) == nil {
			time.Sleep(200 * time.Millisecond)
		}
	}()
	return conn.Close
}

// Ports are tried in turn, so that no two tests get the same one before either listens on it.
var (
	firstPort  = sync.OnceValue(func() int32 { return rand.Int32N(20_000) })
	portsTried atomic.Int32
)

// reserveAddress returns a free loopback address. Its port is below those that
// the system hands out, so that it stays free while its server is down.
func reserveAddress(t *testing.T) (address string) {
	eventually(t, func() error {
		address = fmt.Sprint("127.0.0.1:", 10_000+(firstPort()+portsTried.Add(1))%20_000)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}
