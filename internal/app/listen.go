package app

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/config"
)

// HTTPAddr is the address of the HTTP listener, with the port that was chosen for port 0.
func (a *App) HTTPAddr() string { return a.httpListener.Addr().String() }

// ForwardAddr is the same for the Forward input. It is empty when that is off.
func (a *App) ForwardAddr() string {
	if a.forwardListener == nil {
		return ""
	}
	return a.forwardListener.Addr().String()
}

// URL is where this machine finds the page.
func (a *App) URL() string {
	bound := a.cfg.HTTP
	bound.Addr = a.HTTPAddr()
	return bound.LocalURL()
}

func (a *App) listen() error {
	var httpErr, forwardErr error
	a.httpListener, httpErr = listen("http.addr", "--http-addr", a.cfg.HTTP.Addr)
	if a.forward != nil {
		a.forwardListener, forwardErr = listen("forward.addr", "--forward-addr", a.cfg.Forward.Addr)
	}
	if err := errors.Join(httpErr, forwardErr); err != nil {
		a.closeListeners()
		return err
	}
	for _, warning := range openAccess(a.cfg.HTTP) {
		a.log.Warn(warning, "addr", a.cfg.HTTP.Addr)
	}
	return nil
}

func (a *App) closeListeners() {
	for _, listener := range []net.Listener{a.httpListener, a.forwardListener} {
		if listener != nil {
			_ = listener.Close() // its server may have closed it already
		}
	}
}

// listen opens addr, or says what to do about it.
func listen(key, flag, addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	switch {
	case err == nil:
		return listener, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s: %s is already in use; stop the program that listens there, or choose another port with %s", key, addr, flag)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("%s: this user may not listen on %s; choose a port above 1023 with %s", key, addr, flag)
	}
	return nil, fmt.Errorf("%s: %w; give %s a port and an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all", key, err, flag)
}

// openAccess warns of what other machines can reach with no credential.
func openAccess(cfg config.HTTP) []string {
	if access.IsLoopback(cfg.Addr) || cfg.TLS.ClientCAFile != "" {
		return nil
	}
	var warnings []string
	if !cfg.IngestAuth.Enabled() {
		warnings = append(warnings, "anyone who can reach the HTTP port can send logs; set http.ingest_auth.token")
	}
	if !cfg.UIAuth.Enabled() {
		warnings = append(warnings, "anyone who can reach the HTTP port can read alerts and their log lines; set http.ui_auth.token")
	}
	return warnings
}
