package access_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
)

func TestIsLoopback(t *testing.T) {
	for addr, want := range map[string]bool{
		"127.0.0.1:1": true, "127.8.0.1": true, "[::1]:1": true, "LocalHost:1": true,
		":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "localhost.example.com:1": false,
	} {
		if got := access.IsLoopback(addr); got != want {
			t.Errorf("IsLoopback(%q) = %v", addr, got)
		}
	}
}

func load(t *testing.T, c access.Credentials) access.Auth {
	t.Helper()
	auth, err := c.Load("auth")
	if err != nil {
		t.Fatal(err)
	}
	return auth
}

func TestCredentials(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("sesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	type c = access.Credentials
	token, basic, both := c{Token: "sesame"}, c{Username: "ops", Password: "pass"}, c{Token: "sesame", Username: "ops", Password: "pass"}
	for name, test := range map[string]struct {
		server, client c
		want           int
	}{
		"open":                 {c{}, c{}, 200},
		"token":                {token, token, 200},
		"token from a file":    {c{TokenFile: file}, token, 200},
		"token as a password":  {token, c{Username: "any", Password: "sesame"}, 200},
		"password":             {basic, basic, 200},
		"either, by token":     {both, token, 200},
		"either, by password":  {both, basic, 200},
		"nothing shown":        {token, c{}, 401},
		"wrong token":          {token, c{Token: "sesam"}, 401},
		"wrong password":       {basic, c{Username: "ops", Password: "x"}, 401},
		"wrong user":           {basic, c{Username: "dev", Password: "pass"}, 401},
		"blank token for none": {basic, c{Token: " "}, 401},
	} {
		request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		load(t, test.client).Apply(request)
		load(t, test.server).Require(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(reply, request)
		if challenged := reply.Header().Get("WWW-Authenticate") != ""; reply.Code != test.want || challenged != (test.want == 401) {
			t.Errorf("%s: status %d, challenged %v", name, reply.Code, challenged)
		}
	}
	if shown := fmt.Sprintf("%v %+v %#v %+v", load(t, both), load(t, both), load(t, both), both); strings.Contains(shown, "sesame") {
		t.Errorf("a secret was printed: %s", shown)
	}
}

func TestMistakesNameTheirKey(t *testing.T) {
	certFile, keyFile := accesstest.Certificate(t, t.TempDir())
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"k.username and k.password":    second(access.Credentials{Username: "ops"}.Load("k")),
		"k.token_file":                 second(access.Credentials{TokenFile: keyFile + ".absent"}.Load("k")),
		"k.cert_file and k.key_file g": second(access.ServerTLS{CertFile: certFile}.Load("k")),
		"k.cert_file and k.key_file:":  second(access.ClientTLS{CertFile: keyFile, KeyFile: certFile}.Load("k")),
		"k.client_ca_file needs TLS":   second(access.ServerTLS{ClientCAFile: certFile}.Load("k")),
		"k.ca_file":                    second(access.ClientTLS{CAFile: keyFile}.Load("k")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// connects reports whether a client gets a byte from a server.
func connects(t *testing.T, server *tls.Config, client access.ClientTLS) bool {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	go func() {
		if conn, err := tls.NewListener(ln, server).Accept(); err == nil {
			fmt.Fprint(conn, "x")
			conn.Close()
		}
	}()
	config, err := client.Load("client")
	if err != nil {
		t.Fatal(err)
	}
	conn, err := tls.Dial("tcp", ln.Addr().String(), config)
	if err != nil {
		return false
	}
	defer conn.Close()
	got, _ := io.ReadAll(conn)
	return string(got) == "x"
}

func TestTLS(t *testing.T) {
	dir := t.TempDir()
	serverCert, serverKey := accesstest.Certificate(t, dir)
	clientCert, clientKey := accesstest.Certificate(t, t.TempDir())
	server, err := access.ServerTLS{CertFile: serverCert, KeyFile: serverKey, ClientCAFile: clientCert}.Load("server")
	if err != nil {
		t.Fatal(err)
	}
	good := access.ClientTLS{CAFile: serverCert, CertFile: clientCert, KeyFile: clientKey}
	if !connects(t, server, good) {
		t.Error("a client with a trusted certificate was refused")
	}
	for name, client := range map[string]access.ClientTLS{
		"no certificate":        {CAFile: serverCert},
		"another's certificate": {CAFile: serverCert, CertFile: serverCert, KeyFile: serverKey},
		"an untrusted server":   {CAFile: clientCert, CertFile: clientCert, KeyFile: clientKey},
	} {
		if connects(t, server, client) {
			t.Errorf("connected with %s", name)
		}
	}

	accesstest.Certificate(t, dir)
	if err := os.Chtimes(serverCert, time.Time{}, time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if !connects(t, server, good) {
		t.Error("the server did not pick up its renewed certificate")
	}
}

func TestCertificatesMayHaveAByteOrderMark(t *testing.T) {
	certFile, keyFile := accesstest.Certificate(t, t.TempDir())
	for _, file := range []string{certFile, keyFile} {
		content, err := os.ReadFile(file)
		if err := errors.Join(err, os.WriteFile(file, append([]byte("\ufeff"), content...), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := (access.ServerTLS{CertFile: certFile, KeyFile: keyFile, ClientCAFile: certFile}).Load("tls"); err != nil {
		t.Error(err)
	}
}
