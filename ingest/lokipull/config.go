package lokipull

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
)

// maxPageSize is Loki's default max_entries_limit_per_query.
const maxPageSize = 5000

// Config is the settings under "loki_pull".
type Config struct {
	// URL is Loki's base address, or that of query_range. It may hold a
	// password. With neither it nor URLFile, the input is off.
	URL     secret.Value `mapstructure:"url"`
	URLFile string       `mapstructure:"url_file"`
	// Query is a LogQL log query, such as {namespace="operators"}.
	Query string `mapstructure:"query"`
	// Tenant is sent as X-Scope-OrgID.
	Tenant string             `mapstructure:"tenant"`
	Auth   access.Credentials `mapstructure:"auth"`
	TLS    access.ClientTLS   `mapstructure:"tls"`
	// Interval is the pause between polls.
	Interval time.Duration `mapstructure:"interval"`
	// Overlap is how far back each poll reads again, for lines that Loki received late.
	Overlap time.Duration `mapstructure:"overlap"`
	// Lookback is how far back the very first poll starts.
	Lookback time.Duration `mapstructure:"lookback"`
	// Timeout bounds one query.
	Timeout time.Duration `mapstructure:"timeout"`
	// PageSize is the number of lines asked for in one query.
	PageSize int `mapstructure:"page_size"`
}

// DefaultConfig leaves the input off.
func DefaultConfig() Config {
	return Config{Interval: 5 * time.Second, Overlap: time.Minute, Lookback: 15 * time.Minute, Timeout: time.Minute, PageSize: maxPageSize}
}

// Enabled reports whether there is a Loki to read.
func (c Config) Enabled() bool { return c.URL != "" || c.URLFile != "" }

// Validate reports every mistake together. It reads no file.
func (c Config) Validate() error {
	errs := []error{c.Auth.Validate("loki_pull.auth"), c.TLS.Validate("loki_pull.tls")}
	check := func(ok bool, problem string) {
		if !ok {
			errs = append(errs, errors.New("loki_pull."+problem))
		}
	}
	if c.Enabled() || c.Query != "" {
		if c.URLFile == "" {
			_, err := c.address()
			errs = append(errs, err)
		}
		check(strings.HasPrefix(strings.TrimSpace(c.Query), "{"), `query must be a LogQL log query, such as '{namespace="operators"}'`)
	}
	check(c.Auth.Username == "" || c.Auth.Token == "" && c.Auth.TokenFile == "", "auth has both a token and a username; keep one")
	check(c.Interval >= 100*time.Millisecond, `interval must be at least 100ms; try "5s"`)
	check(c.Overlap >= 0 && c.Overlap <= time.Hour, `overlap must be from 0s to 1h; try "1m"`)
	check(c.Lookback >= 0, `lookback must not be negative; try "15m"`)
	check(c.Timeout > 0, `timeout must be above zero; try "1m"`)
	check(c.PageSize >= 2 && c.PageSize <= maxPageSize, "page_size must be from 2 to 5000, and no more than Loki's max_entries_limit_per_query")
	return errors.Join(errs...)
}

// address reads url_file if that is set. Its errors do not quote the address.
func (c Config) address() (*url.URL, error) {
	key := "loki_pull.url"
	value, err := secret.Resolve(key, c.URL, c.URLFile)
	if err != nil {
		return nil, err
	}
	if address, ok := access.ParseURL(value.Reveal()); ok {
		return address, nil
	}
	if c.URLFile != "" {
		key += "_file's content"
	}
	return nil, errors.New(key + ` must be an http or https address, such as "http://loki:3100"`)
}
