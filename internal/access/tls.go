package access

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/secret"
)

// ServerTLS is a listener's TLS settings. The zero value means no TLS.
type ServerTLS struct {
	CertFile string `mapstructure:"cert_file"`
	KeyFile  string `mapstructure:"key_file"`
	// ClientCAFile makes the listener demand a client certificate signed by one of these authorities.
	ClientCAFile string `mapstructure:"client_ca_file"`
}

// Enabled reports whether any setting is given.
func (s ServerTLS) Enabled() bool { return s != ServerTLS{} }

// Validate reports settings that do not go together. It reads no file.
func (s ServerTLS) Validate(key string) error {
	if s.ClientCAFile != "" && s.CertFile == "" && s.KeyFile == "" {
		return fmt.Errorf("%[1]s.client_ca_file needs TLS; set %[1]s.cert_file and %[1]s.key_file too", key)
	}
	return validatePair(key, s.CertFile, s.KeyFile)
}

// Load reads the files. It returns nil when TLS is off. A certificate that is
// renewed on disk is picked up by the next connection.
func (s ServerTLS) Load(key string) (*tls.Config, error) {
	if err := s.Validate(key); err != nil || !s.Enabled() {
		return nil, err
	}
	pair, pairErr := loadPair(key, s.CertFile, s.KeyFile)
	clients, poolErr := loadPool(key+".client_ca_file", s.ClientCAFile)
	if err := errors.Join(pairErr, poolErr); err != nil {
		return nil, err
	}
	config := &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.current(), nil },
	}
	if clients != nil {
		config.ClientCAs, config.ClientAuth = clients, tls.RequireAndVerifyClientCert
	}
	return config, nil
}

// ClientTLS is the TLS settings of an outgoing connection. The zero value
// trusts the system's authorities and shows no certificate.
type ClientTLS struct {
	CAFile             string `mapstructure:"ca_file"`
	CertFile           string `mapstructure:"cert_file"`
	KeyFile            string `mapstructure:"key_file"`
	ServerName         string `mapstructure:"server_name"`
	InsecureSkipVerify bool   `mapstructure:"insecure_skip_verify"`
}

// Enabled reports whether any setting is given.
func (c ClientTLS) Enabled() bool { return c != ClientTLS{} }

// Validate reports settings that do not go together. It reads no file.
func (c ClientTLS) Validate(key string) error { return validatePair(key, c.CertFile, c.KeyFile) }

// Load reads the files. It returns nil, which means Go's defaults, when no
// setting is given. A certificate that is renewed on disk is picked up by the
// next connection.
func (c ClientTLS) Load(key string) (*tls.Config, error) {
	if err := c.Validate(key); err != nil || !c.Enabled() {
		return nil, err
	}
	pair, pairErr := loadPair(key, c.CertFile, c.KeyFile)
	roots, poolErr := loadPool(key+".ca_file", c.CAFile)
	if err := errors.Join(pairErr, poolErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, ServerName: c.ServerName, InsecureSkipVerify: c.InsecureSkipVerify}
	if pair != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.current(), nil }
	}
	return config, nil
}

func validatePair(key, certFile, keyFile string) error {
	if (certFile == "") != (keyFile == "") {
		return fmt.Errorf("%[1]s.cert_file and %[1]s.key_file go together; set both or neither", key)
	}
	return nil
}

// loadPool returns nil when no file is named.
func loadPool(key, file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	content, err := secret.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s: %s holds no certificate in PEM form", key, file)
	}
	return pool, nil
}

// keyPair is a certificate that follows its files.
type keyPair struct {
	certFile, keyFile string

	mu          sync.Mutex
	certificate *tls.Certificate
	modified    time.Time
}

// loadPair returns nil when no file is named.
func loadPair(key, certFile, keyFile string) (*keyPair, error) {
	if certFile == "" {
		return nil, nil
	}
	pair := &keyPair{certFile: certFile, keyFile: keyFile}
	if err := pair.refresh(); err != nil {
		return nil, fmt.Errorf("%[1]s.cert_file and %[1]s.key_file: %[2]w", key, err)
	}
	return pair, nil
}

func (p *keyPair) current() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.refresh() // halfway through a renewal the files do not match, and the old pair still serves
	return p.certificate
}

func (p *keyPair) refresh() error {
	info, err := os.Stat(p.certFile)
	if err != nil || p.certificate != nil && info.ModTime().Equal(p.modified) {
		return err
	}
	certPEM, certErr := secret.ReadFile(p.certFile)
	keyPEM, keyErr := secret.ReadFile(p.keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return err
	}
	p.certificate, p.modified = &certificate, info.ModTime()
	return nil
}
