package sinks

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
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
	Auth    access.Credentials      `mapstructure:"auth"`
	TLS     access.ClientTLS        `mapstructure:"tls"`
}
