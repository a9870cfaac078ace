// Package access holds the settings that decide who may connect: TLS for
// servers and clients, and bearer or basic credentials.
//
// The same types appear under several keys of the configuration, so each
// method that can fail takes the key to name in its errors, such as "http.tls".
package access

import (
	"net"
	"net/netip"
	"strings"
)

// IsLoopback reports whether only this machine can reach addr, a host with or
// without a port. An empty host means every interface. Names are not resolved.
func IsLoopback(addr string) bool {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		host = addr
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}
