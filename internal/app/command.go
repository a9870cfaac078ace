package app

import (
	"context"
	"time"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	// commandWait is how long a request waits for its command to show, so that the
	// next reading has it. The command is stored by then, and holds either way.
	commandWait = 3 * time.Second
	commandPoll = 10 * time.Millisecond
)

// command stores a command for the correlator, and then reads the view until shows reports
// that the command has taken effect, or commandWait is over. It returns the last view that it has read.
func (v viewer) command(ctx context.Context, command correlator.Command, shows func(bus.View) bool) (bus.View, error) {
	b := v.app.backend.Load()
	if err := b.command(ctx, command); err != nil {
		return bus.View{}, err
	}
	for deadline := time.Now().Add(commandWait); ; {
		if view := b.bus.View(ctx); shows(view) || time.Now().After(deadline) || !pause.For(ctx, commandPoll) {
			return view, nil
		}
	}
}

func (b *backend) command(ctx context.Context, command correlator.Command) error {
	message, err := command.Encode(time.Now())
	if err != nil {
		return err
	}
	return b.bus.Command(ctx, message)
}
