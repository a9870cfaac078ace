package config

import (
	"errors"
	"fmt"

	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/secret"
)

// Shorthands each add one sink that needs only an address and gets every alert.
type Shorthands struct {
	SlackURL            secret.Value `mapstructure:"slack_url"`
	SlackURLFile        string       `mapstructure:"slack_url_file"`
	WebhookURL          secret.Value `mapstructure:"webhook_url"`
	WebhookURLFile      string       `mapstructure:"webhook_url_file"`
	LokiURL             secret.Value `mapstructure:"loki_url"`
	LokiURLFile         string       `mapstructure:"loki_url_file"`
	AlertmanagerURL     secret.Value `mapstructure:"alertmanager_url"`
	AlertmanagerURLFile string       `mapstructure:"alertmanager_url_file"`
}

// expandShorthands appends their sinks, whose mistakes are then traced to the shorthand.
func (c *Config) expandShorthands() error {
	var errs []error
	resolve := func(kind string, index int, inline secret.Value, file string) secret.Value {
		key := kind + "_url"
		url, err := secret.Resolve(key, inline, file)
		errs = append(errs, err)
		if file != "" {
			key += "_file"
		}
		c.origins[fmt.Sprintf("sinks.%s[%d]", kind, index)] = c.origins[key]
		return url
	}
	s := c.Shorthands
	c.Sinks.Add(delivery.URLs{
		Slack:        resolve("slack", len(c.Sinks.Slack), s.SlackURL, s.SlackURLFile),
		Webhook:      resolve("webhook", len(c.Sinks.Webhook), s.WebhookURL, s.WebhookURLFile),
		Loki:         resolve("loki", len(c.Sinks.Loki), s.LokiURL, s.LokiURLFile),
		Alertmanager: resolve("alertmanager", len(c.Sinks.Alertmanager), s.AlertmanagerURL, s.AlertmanagerURLFile),
	})
	return errors.Join(errs...)
}
