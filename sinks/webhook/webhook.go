// Package webhook posts notifications in the shape of Alertmanager's version 4
// payload, so that existing receivers take them, and signs them as Standard Webhooks asks.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/post"
)

// Config holds one webhook's settings.
type Config struct {
	sinks.Endpoint `mapstructure:",squash"`
	// SigningSecret is whsec_ and then the key in Base64. Without it, nothing is signed.
	SigningSecret     secret.Value `mapstructure:"signing_secret"`
	SigningSecretFile string       `mapstructure:"signing_secret_file"`
}

// Validate reports every mistake that shows without reading a file.
func (c Config) Validate() error {
	_, err := newSigner(c.SigningSecret)
	return errors.Join(post.Validate(c.Endpoint), post.OneOf("signing_secret", c.SigningSecret != "", c.SigningSecretFile), err)
}

func newSigner(key secret.Value) (signer *standardwebhooks.Webhook, err error) {
	if key != "" {
		if signer, err = standardwebhooks.NewWebhook(key.Reveal()); err != nil {
			err = errors.New(`signing_secret: it is not whsec_ and then Base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
		}
	}
	return signer, err
}

type sink struct {
	name   string
	links  sinks.Links
	client *post.Client
	signer *standardwebhooks.Webhook
}

// New returns a webhook sink, which gives name as the payload's receiver.
func New(cfg Config, name string, links sinks.Links) (sinks.Sink, error) {
	client, err := post.New(cfg.Endpoint, "")
	if err != nil {
		return nil, err
	}
	key, err := secret.Resolve("signing_secret", cfg.SigningSecret, cfg.SigningSecretFile)
	if err != nil {
		return nil, err
	}
	signer, err := newSigner(key)
	if err != nil {
		return nil, err
	}
	return &sink{name: name, links: links, client: client, signer: signer}, nil
}

func (s *sink) Wants(n model.Notification) bool {
	return n.Changed > 0 && n.Reason != model.ReasonSilenced || n.Reason == model.ReasonReminder
}

func (s *sink) Send(ctx context.Context, n model.Notification) error {
	body, err := s.encode(n)
	if err != nil {
		return &sinks.Error{Reason: "encode the payload: " + err.Error(), Permanent: true}
	}
	now := time.Now()
	header := http.Header{}
	header.Set(standardwebhooks.HeaderWebhookID, n.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if s.signer != nil {
		signature, err := s.signer.Sign(n.ID, now, body)
		if err != nil {
			return fmt.Errorf("sign the payload: %w", err)
		}
		header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	_, err = s.client.Post(ctx, "application/json", body, header)
	return err
}
