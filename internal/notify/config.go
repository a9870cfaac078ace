// Package notify holds the settings that say when notifications are made, and
// what they link to. Package correlator makes them, and package delivery carries
// them to the sinks.
package notify

import (
	"errors"
	"fmt"
	"time"

	"github.com/loopwatch/loopwatch/sinks"
)

// maxGroupWait leaves a second for the next tick, so that nothing waits beyond 5 s.
const maxGroupWait = 4 * time.Second

// Config holds the settings under the key notify.
type Config struct {
	// ExternalURL is the address at which people reach the page. Without it, messages have no link to the page.
	ExternalURL string `mapstructure:"external_url"`
	// LogsURL is the address of an alert's logs, with placeholders such as {workload}.
	LogsURL string `mapstructure:"logs_url"`
	// GroupWait is how long an incident's changes are gathered before they are told.
	GroupWait time.Duration `mapstructure:"group_wait"`
	// FollowUpInterval is the least time between a message and one that only
	// says that objects have joined or left. It doubles with each of those.
	// An incident that grows several-fold is told of sooner.
	FollowUpInterval time.Duration `mapstructure:"follow_up_interval"`
	// ReminderInterval is how long an incident goes unmentioned before a reminder; zero is for ever.
	ReminderInterval time.Duration `mapstructure:"reminder_interval"`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config {
	return Config{GroupWait: maxGroupWait, FollowUpInterval: 15 * time.Minute, ReminderInterval: 24 * time.Hour}
}

// Links returns the links that messages carry.
func (c Config) Links() sinks.Links {
	return sinks.Links{ExternalURL: c.ExternalURL, LogsURL: c.LogsURL}
}

// Validate reports every mistake in the settings.
func (c Config) Validate() error {
	errs := []error{Under("notify", c.Links().Validate())}
	if c.GroupWait < 0 || c.GroupWait > maxGroupWait {
		errs = append(errs, fmt.Errorf("notify.group_wait: %s is out of range; use 0s to %s", c.GroupWait, maxGroupWait))
	}
	if c.FollowUpInterval < time.Second {
		errs = append(errs, fmt.Errorf("notify.follow_up_interval: %s is too short; use 1s or more, such as 15m", c.FollowUpInterval))
	}
	if c.ReminderInterval != 0 && c.ReminderInterval < time.Second {
		errs = append(errs, fmt.Errorf("notify.reminder_interval: %s is too short; use 1s or more, such as 24h, or 0s for no reminders", c.ReminderInterval))
	}
	return errors.Join(errs...)
}

// Under puts a parent key before each mistake in err, which may be joined from
// many. Each mistake must begin with its own key.
func Under(key string, err error) error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return fmt.Errorf("%s.%w", key, err)
	}
	var errs []error
	for _, each := range joined.Unwrap() {
		errs = append(errs, Under(key, each))
	}
	return errors.Join(errs...)
}
