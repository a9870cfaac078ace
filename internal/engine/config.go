package engine

import (
	"errors"
	"fmt"

	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Config is the engine's settings.
type Config struct {
	Operators struct {
		// Include and Exclude are patterns of workloads that are, and are not, operators whatever they log.
		Include []string `mapstructure:"include"`
		Exclude []string `mapstructure:"exclude"`
	} `mapstructure:"operators"`
	Evidence struct {
		RawLines bool `mapstructure:"raw_lines"`
		// Mask lists regular expressions for secrets, besides the built-in ones.
		Mask []string `mapstructure:"mask"`
	} `mapstructure:"evidence"`
	// State limits one engine, and so one partition.
	State struct {
		MaxObjects   int `mapstructure:"max_objects"`
		MaxOperators int `mapstructure:"max_operators"`
	} `mapstructure:"state"`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config {
	var c Config
	c.Evidence.RawLines = true
	c.State.MaxObjects, c.State.MaxOperators = 125_000, 2000
	return c
}

// Admission returns what tells operators from other workloads, under these settings and those rules.
func (c Config) Admission(set *ruleset.Set) source.Admission {
	return source.Admission{Rules: &set.Admission, Include: c.Operators.Include, Exclude: c.Operators.Exclude}
}

// Validate reports every mistake in the settings.
func (c Config) Validate() error {
	_, err := mask.New(c.Evidence.Mask)
	errs := []error{err}
	if c.State.MaxObjects < 10 {
		errs = append(errs, fmt.Errorf("state.max_objects: %d is too few; allow at least 10", c.State.MaxObjects))
	}
	if c.State.MaxOperators < 1 {
		errs = append(errs, fmt.Errorf("state.max_operators: %d is too few; allow at least 1", c.State.MaxOperators))
	}
	return errors.Join(errs...)
}
