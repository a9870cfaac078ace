package correlator

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

// Command is a message for the Correlator from a person or a job, as against a
// partition. It is stored in the same stream, and may be given more than once.
type Command struct{ entry entryV2 }

// AddSilence puts a silence in force. NewSilence makes one.
func AddSilence(s model.Silence) Command {
	return Command{entryV2{Silence: new(stored.FromSilence(s))}}
}

// ExpireSilence lifts a silence.
func ExpireSilence(id string) Command { return Command{entryV2{ExpireSilence: id}} }

// Dismiss takes an operator to be retired until it is heard again. For a whole cluster, give model.AllOperators.
func Dismiss(operator string) Command { return Command{entryV2{Dismiss: operator}} }

// AddSink has a sink told of the open incidents. Its queue must have begun just before the command's time.
func AddSink(name string) Command { return Command{entryV2{NewSink: name}} }

// AddWatch adds the result of a watch to the alert that started it.
func AddWatch(alertID string, result model.Watch) Command {
	return Command{entryV2{Watch: &watchV2{Alert: alertID, Result: stored.FromWatch(result)}}}
}

// Encode returns the command as a message for Correlator.Receive, which ignores its partition.
func (c Command) Encode(at time.Time) ([]byte, error) {
	message, err := json.Marshal(updateV2[entryV2]{Version: formatVersion, At: at.UTC(), Entries: []entryV2{c.entry}})
	if err != nil {
		return nil, fmt.Errorf("encode a command for the correlator: %w", err)
	}
	return message, nil
}
