package accesstest

import (
	"net"
	"testing"
)

// FreeAddr returns a loopback address that nothing listens on, for a program that must be told its port.
func FreeAddr(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
