// Package config composes the settings of every package, and loads them from a
// YAML file, LOOPWATCH_* variables and flags.
package config

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/forward"
	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/alertwatch"
	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/secret"
)

// Config is every setting.
type Config struct {
	DataDir   string `mapstructure:"data_dir"`
	LogLevel  string `mapstructure:"log_level"`
	LogFormat string `mapstructure:"log_format"`
	// Rules are files and folders of rules to add to the built-in ones.
	Rules []string `mapstructure:"rules"`

	HTTP       HTTP              `mapstructure:"http"`
	Forward    forward.Config    `mapstructure:"forward"`
	Limits     ingest.Limits     `mapstructure:"limits"`
	LokiPull   lokipull.Config   `mapstructure:"loki_pull"`
	NATS       bus.Config        `mapstructure:"nats"`
	Engine     engine.Config     `mapstructure:",squash"`
	Notify     notify.Config     `mapstructure:"notify"`
	AlertWatch alertwatch.Config `mapstructure:",squash"`
	// Sinks, once loaded, includes those that the shorthands give.
	Sinks      delivery.Config `mapstructure:"sinks"`
	Shorthands Shorthands      `mapstructure:",squash"`

	origins origins
}

// HTTP is the settings of the listener for the page, the API, metrics and the HTTP inputs.
type HTTP struct {
	Addr string           `mapstructure:"addr"`
	TLS  access.ServerTLS `mapstructure:"tls"`
	// IngestAuth guards the inputs, and UIAuth the page, the API and the metrics.
	IngestAuth access.Credentials `mapstructure:"ingest_auth"`
	UIAuth     access.Credentials `mapstructure:"ui_auth"`
	// AllowWrites says who may add silences without UIAuth: auto, localhost, always or never.
	AllowWrites string `mapstructure:"allow_writes"`
}

// LocalURL is the address at which this machine reaches the listener.
func (h HTTP) LocalURL() string {
	scheme, addr := "http://", h.Addr
	if h.TLS.Enabled() {
		scheme = "https://"
	}
	if host, port, err := net.SplitHostPort(addr); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	return scheme + addr
}

// Default returns the settings of a single process that listens on loopback and prints its alerts.
func Default() Config {
	return Config{
		DataDir:    "loopwatch-data",
		LogLevel:   "info",
		LogFormat:  "text",
		HTTP:       HTTP{Addr: "127.0.0.1:9880", AllowWrites: "auto"},
		Forward:    forward.DefaultConfig(),
		Limits:     ingest.DefaultLimits(),
		LokiPull:   lokipull.DefaultConfig(),
		NATS:       bus.DefaultConfig(),
		Engine:     engine.DefaultConfig(),
		Notify:     notify.DefaultConfig(),
		AlertWatch: alertwatch.DefaultConfig(),
		Sinks:      delivery.DefaultConfig(),
	}
}

// LokiPullFrom returns loki_pull aimed elsewhere. The address wins over both url and url_file.
func (c Config) LokiPullFrom(address, query, tenant string) lokipull.Config {
	pull := c.LokiPull
	pull.URL, pull.URLFile, pull.Query, pull.Tenant = secret.Value(address), "", query, tenant
	return pull
}

// LogLevels lists the values of log_level.
func LogLevels() []string { return []string{"debug", "info", "warn", "error"} }

// normalize turns other spellings into the ones that the packages know.
func (c *Config) normalize() {
	c.LogFormat, c.HTTP.AllowWrites = strings.ToLower(c.LogFormat), strings.ToLower(c.HTTP.AllowWrites)
	if c.LogLevel = strings.ToLower(c.LogLevel); c.LogLevel == "warning" {
		c.LogLevel = "warn"
	}
	// An empty variable means unset, so turning the input off takes a word. Some YAML writers turn off into false.
	if on, err := parseBool(c.Forward.Addr); err == nil && !on {
		c.Forward.Addr = ""
	}
}

// Validate reports every mistake together, each beginning with its key.
func (c Config) Validate() error {
	errs := []error{
		oneOf("log_level", c.LogLevel, LogLevels()...),
		oneOf("log_format", c.LogFormat, "text", "json"),
		access.ValidateAddr("http.addr", c.HTTP.Addr, Default().HTTP.Addr),
		oneOf("http.allow_writes", c.HTTP.AllowWrites, "auto", "localhost", "always", "never"),
		c.HTTP.TLS.Validate("http.tls"),
		c.HTTP.IngestAuth.Validate("http.ingest_auth"),
		c.HTTP.UIAuth.Validate("http.ui_auth"),
		c.Forward.Validate(), c.Limits.Validate(), c.LokiPull.Validate(),
		c.NATS.Validate(), c.Engine.Validate(), c.Notify.Validate(), c.Sinks.Validate(), c.AlertWatch.Validate(),
	}
	if c.DataDir == "" {
		errs = append(errs, fmt.Errorf("data_dir is empty; name a folder, such as %q", Default().DataDir))
	}
	return errors.Join(errs...)
}

func oneOf(key, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s: %q is not known; use one of %s", key, value, strings.Join(allowed, ", "))
}

// Logger returns the logger that log_level and log_format describe.
func (c Config) Logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // Validate has checked it
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
