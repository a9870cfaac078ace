package web

import (
	"net"
	"net/http"
	"net/url"
)

// Inputs says how this replica takes logs. The page shows it until they arrive.
type Inputs struct {
	// ForwardAddr and HTTPAddr are the addresses that are listened on, as
	// host:port. ForwardAddr is empty when that input is off.
	ForwardAddr, HTTPAddr string
	// SharedKey, Users and ForwardTLS say that the Forward input asks for a key, for a login too, and for TLS.
	SharedKey, Users, ForwardTLS bool
	// Token, Password and ClientCertificate say what the HTTP inputs take or ask for.
	Token, Password, ClientCertificate bool
}

// setup says where and how a shipper should send. It has placeholders for credentials, and never their values.
type setup struct {
	Inputs
	ForwardHost, ForwardPort string
	// Loopback is set when no other machine can reach the Forward port.
	Loopback bool
	// Curl is a command that sends its input.
	Curl string
}

func newSetup(inputs Inputs, r *http.Request) *setup {
	// A wildcard is no address to send to; the name by which the reader came here is.
	reachable := func(addr string) (host, port string) {
		host, port, _ = net.SplitHostPort(addr)
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = (&url.URL{Host: r.Host}).Hostname()
		}
		return host, port
	}
	s := &setup{Inputs: inputs, Curl: "curl --data-binary @-"}
	if inputs.ForwardAddr != "" {
		s.ForwardHost, s.ForwardPort = reachable(inputs.ForwardAddr)
		host, _, _ := net.SplitHostPort(inputs.ForwardAddr)
		s.Loopback = net.ParseIP(host).IsLoopback()
	}

	if inputs.Token {
		s.Curl += ` -H "Authorization: Bearer YOUR_TOKEN"`
	} else if inputs.Password {
		s.Curl += " -u YOUR_USERNAME:YOUR_PASSWORD"
	}
	if inputs.ClientCertificate {
		s.Curl += " --cert client.crt --key client.key"
	}
	address := "http://" + net.JoinHostPort(reachable(inputs.HTTPAddr))
	if r.TLS != nil {
		address = "https://" + r.Host
	}
	s.Curl += " \\\n  '" + address + "/ingest?cluster=YOUR_CLUSTER&operator=shop/my-operator'"
	return s
}
