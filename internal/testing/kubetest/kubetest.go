// Package kubetest runs a real Kubernetes control plane on loopback for tests.
//
// It takes etcd, kube-apiserver and kube-controller-manager from PATH, and
// skips the test where they are missing, or under -short. There is no node, so
// pods stay pending.
package kubetest

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// Options say what runs beside a plain API server.
type Options struct {
	// Controllers are what kube-controller-manager runs, as in its --controllers
	// flag: "garbagecollector", "deployment", or "*". With none, it is not started.
	Controllers []string
	// Files are written to the server's folder before it starts, by name.
	Files map[string]string
	// Flags are added to those of kube-apiserver. It runs in the server's folder,
	// so a flag can name one of Files as it is: --audit-policy-file=policy.yaml.
	Flags []string
}

// Server is a running control plane.
type Server struct {
	// URL is the API server's address, and CAFile the certificate that it is trusted by.
	URL, CAFile string
	// Dir holds the programs' files and logs. It is removed with the server.
	Dir string
	// Admin may do everything.
	Admin Client

	http      *http.Client
	processes []*process
}

// Start runs a control plane until the test and its subtests have ended. That takes some seconds.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	shared := &Shared{Options: options}
	t.Cleanup(shared.Stop)
	return shared.Server(t)
}

// Shared is one control plane for all the tests of a package. The first test
// that asks for it starts it, and TestMain stops it:
//
//	var cluster kubetest.Shared
//
//	func TestMain(m *testing.M) {
//		defer cluster.Stop()
//		m.Run()
//	}
//
// Tests keep apart by each taking a Namespace.
type Shared struct {
	Options Options

	once   sync.Once
	server Server
	ready  bool
}

// Server returns the control plane, and starts it if this is the first call.
func (s *Shared) Server(t testing.TB) *Server {
	t.Helper()
	programtest.Find(t, "etcd")
	programtest.Find(t, "kube-apiserver")
	if len(s.Options.Controllers) > 0 {
		programtest.Find(t, "kube-controller-manager")
	}
	s.once.Do(func() {
		s.server.start(t, s.Options)
		s.ready = true
	})
	if !s.ready {
		t.Fatal("the control plane did not start; the first test that needed it says why")
	}
	return &s.server
}

// Stop ends the control plane, if it was started, and removes its files.
func (s *Shared) Stop() {
	for _, p := range s.server.processes {
		p.kill()
	}
	os.RemoveAll(s.server.Dir)
}

func (s *Server) start(t testing.TB, options Options) {
	t.Helper()
	var err error
	// The folder is not the test's own, which a shared server would outlive.
	s.Dir, err = os.MkdirTemp("", "kubetest")
	must(t, err)
	for name, content := range options.Files {
		s.write(t, name, content)
	}
	s.CAFile, _ = accesstest.Certificate(t, s.Dir)
	s.http = trusting(t, s.CAFile)
	s.Admin = Client{Token: rand.Text(), UserAgent: "kubetest", server: s}
	s.write(t, "tokens.csv", s.Admin.Token+",admin,admin,system:masters\n")

	etcd, peer := "http://"+accesstest.FreeAddr(t), "http://"+accesstest.FreeAddr(t)
	s.run(t, "etcd", "--name=test", "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=test="+peer)

	address := accesstest.FreeAddr(t)
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	s.URL = "https://" + address
	s.run(t, "kube-apiserver", append([]string{
		"--etcd-servers=" + etcd, "--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=tls.crt", "--service-account-signing-key-file=tls.key",
		"--service-cluster-ip-range=10.96.0.0/16", "--endpoint-reconciler-type=none",
		// This plugin refuses pods until a controller has made their service account.
		"--disable-admission-plugins=ServiceAccount",
	}, options.Flags...)...)
	s.Admin.Await(t, "/readyz")
	s.Admin.Await(t, "/api/v1/namespaces/default")

	if len(options.Controllers) > 0 {
		s.write(t, "controllers.kubeconfig", s.Admin.kubeconfig(""))
		flags := []string{
			"--kubeconfig=controllers.kubeconfig", "--secure-port=0", "--leader-elect=false", "--flex-volume-plugin-dir=flex",
			"--use-service-account-credentials", "--service-account-private-key-file=tls.key", "--root-ca-file=tls.crt",
		}
		for _, controller := range options.Controllers {
			flags = append(flags, "--controllers="+controller)
		}
		s.run(t, "kube-controller-manager", flags...)
	}
}

func (s *Server) write(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o600))
}

func trusting(t testing.TB, caFile string) *http.Client {
	t.Helper()
	certificate, err := os.ReadFile(caFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
