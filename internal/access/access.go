// Package access holds the settings that decide who may connect: TLS for
// servers and clients, and bearer or basic credentials. It also has the HTTP
// client that carries those to a sink or to Loki.
//
// The same types appear under several keys of the configuration, so each
// method that can fail takes the key to name in its errors, such as "http.tls".
package access

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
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

// ValidateAddr checks a listener's address, and suggests example in its place.
func ValidateAddr(key, addr, example string) error {
	if _, port, err := net.SplitHostPort(addr); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: %q is not a host and port; try %q", key, addr, example)
}

// ParseURL reads the address of a server, which must have a host and one of the
// schemes, or with none given http or https. It returns no error to quote,
// because an address may hold a credential.
func ParseURL(address string, schemes ...string) (u *url.URL, ok bool) {
	if len(schemes) == 0 {
		schemes = []string{"http", "https"}
	}
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) {
		return nil, false
	}
	return u, true
}
