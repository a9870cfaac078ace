package delivery

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/sinks"
)

// spoilt can read only the route's own record.
type spoilt struct {
	memoryStore
	damage error
}

func (s spoilt) Get(ctx context.Context, key string) ([]byte, error) {
	if key != stateKey {
		return nil, s.damage
	}
	return s.memoryStore.Get(ctx, key)
}

func TestAThreadThatCannotBeReadIsReturnedAndNotRetried(t *testing.T) {
	slack := httptest.NewServer(http.NotFoundHandler())
	defer slack.Close()
	var cfg Config
	cfg.Add(URLs{Slack: secret.Value(slack.URL)})
	cfg.Slack[0].Auth.Token, cfg.Slack[0].Channel = "xoxb-test", "C123"
	store := spoilt{memoryStore{}, errors.New("damaged state")}
	routes, err := New(cfg, Environment{
		Store:      func(string) sinks.Store { return store },
		Firing:     func(context.Context) ([]model.Alert, error) { return nil, nil },
		Registerer: prometheus.NewRegistry(), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	n := model.Notification{ID: "n", Reason: model.ReasonUpdated, Alerts: []model.Alert{{Status: model.Firing}}, Changed: 1}
	if err := routes[0].Handle(ctx, n); !errors.Is(err, store.damage) {
		t.Errorf("got %v", err)
	}
}
