package sinks

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/secret"
)

// Endpoint holds the settings that every sink reached over HTTP has. Each
// credential may be given inline or in a file, which is read once, at the start.
type Endpoint struct {
	URL     secret.Value `mapstructure:"url"`
	URLFile string       `mapstructure:"url_file"`
	// Timeout bounds one attempt; zero means 15 s.
	Timeout time.Duration           `mapstructure:"timeout"`
	Headers map[string]secret.Value `mapstructure:"headers"`
	// Token is sent as a bearer token.
	Token        secret.Value `mapstructure:"token"`
	TokenFile    string       `mapstructure:"token_file"`
	Username     string       `mapstructure:"username"`
	Password     secret.Value `mapstructure:"password"`
	PasswordFile string       `mapstructure:"password_file"`
	TLS          TLS          `mapstructure:"tls"`
}

// TLS holds the files for a server with a private authority, or one that wants a client certificate.
type TLS struct {
	CAFile   string `mapstructure:"ca_file"`
	CertFile string `mapstructure:"cert_file"`
	KeyFile  string `mapstructure:"key_file"`
}
