package app

import (
	"context"
	"time"

	"github.com/loopwatch/loopwatch/internal/web"
)

func (a *App) pageOptions() web.Options {
	forward, auth := a.cfg.Forward, a.cfg.HTTP.IngestAuth
	return web.Options{
		Version: a.opts.Version, Writes: a.writeGuard(),
		Inputs: web.Inputs{
			HTTPAddr: a.HTTPAddr(), ForwardAddr: a.ForwardAddr(),
			SharedKey: forward.SharedKey != "" || forward.SharedKeyFile != "", Users: len(forward.Users) > 0, ForwardTLS: forward.TLS.Enabled(),
			Token: auth.Token != "" || auth.TokenFile != "", Password: auth.Username != "", ClientCertificate: a.guards.wantsCertificate(),
		},
		// The page asks only once it has read the alerts, so there is a backend.
		Intake: func(ctx context.Context) web.Intake {
			return a.intake.read(ctx, a.backend.Load().bus.Store(intakeStore), time.Now())
		},
	}
}
