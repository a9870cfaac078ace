package bus

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
)

// serverLog passes the server's warnings and errors on, and keeps a fatal error rather than exit.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[error]
	// onError is called after each error, from the server's own goroutines. It must not block.
	onError func()
}

func (l *serverLog) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *serverLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.fatal.Store(&err)
	l.onError()
}

func (l *serverLog) Errorf(format string, args ...any) {
	l.write(slog.LevelError, format, args)
	l.onError()
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, args ...any) {
	// An index is rebuilt after every crash. If messages are missing, that is reported as a loss.
	if said := fmt.Sprintf(format, args...); strings.Contains(said, "Stream state ") || strings.Contains(said, "state from index") {
		l.write(slog.LevelDebug, format, args)
		return
	}
	l.write(slog.LevelWarn, format, args)
}

func (l *serverLog) write(level slog.Level, format string, args []any) {
	l.log.Log(context.Background(), level, "embedded NATS server", "says", strings.TrimSpace(fmt.Sprintf(format, args...)))
}
