// Package delivery carries notifications to the configured sinks: it applies
// each sink's matchers, retries, and keeps the sink's health.
package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/alertmanager"
	"github.com/loopwatch/loopwatch/sinks/loki"
	"github.com/loopwatch/loopwatch/sinks/slack"
	"github.com/loopwatch/loopwatch/sinks/webhook"
)

// A name becomes part of a consumer's name, a key and a label. It has one case
// because the bus keeps it in a folder's name.
var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// Config holds the settings under the key sinks. In every entry, a setting that is left at zero has its default.
type Config struct {
	Slack        []Slack        `mapstructure:"slack"`
	Webhook      []Webhook      `mapstructure:"webhook"`
	Loki         []Loki         `mapstructure:"loki"`
	Alertmanager []Alertmanager `mapstructure:"alertmanager"`
}

// Routing is what every entry has.
type Routing struct {
	// Name keys the sink's position among the notifications. Unset, it is the sink's type.
	Name  string `mapstructure:"name"`
	Match Match  `mapstructure:"match"`
	// RunbookURL is linked from the sink's messages. It takes the placeholders of notify.logs_url.
	RunbookURL string `mapstructure:"runbook_url"`
}

// Slack is one entry of sinks.slack.
type Slack struct {
	Routing      `mapstructure:",squash"`
	slack.Config `mapstructure:",squash"`
}

// Webhook is one entry of sinks.webhook.
type Webhook struct {
	Routing        `mapstructure:",squash"`
	webhook.Config `mapstructure:",squash"`
}

// Loki is one entry of sinks.loki.
type Loki struct {
	Routing     `mapstructure:",squash"`
	loki.Config `mapstructure:",squash"`
}

// Alertmanager is one entry of sinks.alertmanager.
type Alertmanager struct {
	Routing             `mapstructure:",squash"`
	alertmanager.Config `mapstructure:",squash"`
}

// DefaultConfig has no sinks, so that alerts are printed.
func DefaultConfig() Config { return Config{} }

// URLs are the addresses that the flags --slack-url, --webhook-url, --loki-url and --alertmanager-url give.
type URLs struct {
	Slack, Webhook, Loki, Alertmanager secret.Value
}

// Add appends, for each address that is set, one sink named after its type.
func (c *Config) Add(urls URLs) {
	if urls.Slack != "" {
		c.Slack = append(c.Slack, Slack{Config: slack.Config{Endpoint: sinks.Endpoint{URL: urls.Slack}}})
	}
	if urls.Webhook != "" {
		c.Webhook = append(c.Webhook, Webhook{Config: webhook.Config{Endpoint: sinks.Endpoint{URL: urls.Webhook}}})
	}
	if urls.Loki != "" {
		c.Loki = append(c.Loki, Loki{Config: loki.Config{Endpoint: sinks.Endpoint{URL: urls.Loki}}})
	}
	if urls.Alertmanager != "" {
		c.Alertmanager = append(c.Alertmanager, Alertmanager{Config: alertmanager.Config{Endpoint: sinks.Endpoint{URL: urls.Alertmanager}}})
	}
}

// entry is a sink of any type.
type entry struct {
	Routing
	kind, key string
	validate  func() error
	open      opener
}

type opener func(name string, links sinks.Links, store sinks.Store) (sinks.Sink, error)

// entries is the one place that knows every type of sink.
func (c Config) entries() []entry {
	var all []entry
	add := func(kind string, index int, routing Routing, validate func() error, open opener) {
		routing.Name = cmp.Or(routing.Name, kind)
		withRunbook := func(name string, links sinks.Links, store sinks.Store) (sinks.Sink, error) {
			links.RunbookURL = routing.RunbookURL
			return open(name, links, store)
		}
		all = append(all, entry{routing, kind, fmt.Sprintf("sinks.%s[%d]", kind, index), validate, withRunbook})
	}
	for i, s := range c.Slack {
		add("slack", i, s.Routing, s.Validate, func(_ string, links sinks.Links, store sinks.Store) (sinks.Sink, error) {
			return slack.New(s.Config, links, store)
		})
	}
	for i, s := range c.Webhook {
		add("webhook", i, s.Routing, s.Validate, func(name string, links sinks.Links, _ sinks.Store) (sinks.Sink, error) {
			return webhook.New(s.Config, name, links)
		})
	}
	for i, s := range c.Loki {
		add("loki", i, s.Routing, s.Validate, func(string, sinks.Links, sinks.Store) (sinks.Sink, error) {
			return loki.New(s.Config)
		})
	}
	for i, s := range c.Alertmanager {
		add("alertmanager", i, s.Routing, s.Validate, func(_ string, links sinks.Links, _ sinks.Store) (sinks.Sink, error) {
			return alertmanager.New(s.Config, links)
		})
	}
	return all
}

// Validate reports every mistake that shows without reading a file.
func (c Config) Validate() error {
	var errs []error
	taken := map[string]string{}
	for _, e := range c.entries() {
		if !validName.MatchString(e.Name) {
			errs = append(errs, fmt.Errorf("%s.name: %q is not a sink's name; use up to 63 lower-case letters, digits, dashes and underscores", e.key, e.Name))
		} else if other, clash := taken[e.Name]; clash {
			errs = append(errs, fmt.Errorf("%s.name: %s is called %q too; give each a name of its own (a sink with none, or from a flag, is named after its type)", e.key, other, e.Name))
		}
		taken[e.Name] = e.key
		errs = append(errs, notify.Under(e.key, sinks.Links{RunbookURL: e.RunbookURL}.Validate()))
		if e.kind == "loki" && e.RunbookURL != "" {
			errs = append(errs, fmt.Errorf("%s.runbook_url: a line in Loki has no links; remove it", e.key))
		}
		errs = append(errs, notify.Under(e.key+".match", e.Match.validate()), notify.Under(e.key, e.validate()))
	}
	return errors.Join(errs...)
}
