// Package slack tells people of incidents in Slack: through an incoming
// webhook, or with a bot token, which keeps each incident in one thread.
package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/post"
)

// Config holds one channel's settings: either URL, an incoming webhook, or
// Auth.Token and Channel. With a token, URL may replace the address of Slack's API.
type Config struct {
	sinks.Endpoint `mapstructure:",squash"`
	Channel        string `mapstructure:"channel"`
	// Mention lists who is notified when an incident starts or becomes critical: here, channel, or ids.
	Mention []string `mapstructure:"mention"`
}

func (c Config) isBot() bool { return c.Auth.Token != "" || c.Auth.TokenFile != "" }

func (c Config) endpoint() sinks.Endpoint {
	if c.isBot() && c.URL == "" && c.URLFile == "" {
		c.URL = "https://slack.com/api"
	}
	return c.Endpoint
}

// Validate reports every mistake that shows without reading a file.
func (c Config) Validate() error {
	_, err := mentions(c.Mention)
	return errors.Join(c.validateDestination(), err)
}

func (c Config) validateDestination() error {
	switch {
	case c.isBot() && c.Channel == "":
		return errors.Join(post.Validate(c.endpoint()), errors.New("channel: it is missing; a token needs the channel's id or name"))
	case !c.isBot() && c.Channel != "":
		return errors.New("channel: an incoming webhook has a channel of its own; remove this, or set auth.token in place of url")
	}
	return post.Validate(c.endpoint())
}

type sink struct {
	client  *post.Client
	links   sinks.Links
	channel string
	// mention is markup, made from the settings alone.
	mention string
	threads sinks.Store
	// posted is the last message that Slack took. If storing its thread fails, the retry does not post again.
	posted struct{ notification, ts string }
}

// New returns a Slack sink, which keeps the threads of open incidents in store.
func New(cfg Config, links sinks.Links, store sinks.Store) (sinks.Sink, error) {
	api := ""
	if cfg.isBot() {
		api = "/chat.postMessage"
	}
	client, err := post.New(cfg.endpoint(), api)
	if err != nil {
		return nil, err
	}
	mention, err := mentions(cfg.Mention)
	if err != nil {
		return nil, err
	}
	return &sink{client: client, links: links, channel: cfg.Channel, mention: mention, threads: store}, nil
}

// Wants takes a silence only where it can go in a thread: silencing a cluster must not fill the channel.
func (s *sink) Wants(n model.Notification) bool {
	return !n.Quiet && (n.Reason != model.ReasonSilenced || s.channel != "")
}

func (s *sink) Send(ctx context.Context, n model.Notification) error {
	m := render(n, s.links, s.mention)
	if s.channel == "" {
		_, err := s.post(ctx, m)
		return err
	}

	key := "thread." + n.Incident
	parent, err := s.thread(ctx, key)
	if err != nil {
		return fmt.Errorf("look up the incident's thread: %w", err)
	}
	if n.Reason == model.ReasonSilenced && parent == "" {
		return nil
	}
	if s.posted.notification != n.ID {
		m.Channel, m.Thread = s.channel, parent
		m.Broadcast = m.Thread != "" && (n.Reason == model.ReasonResolved || needsAttention(n))
		ts, err := s.post(ctx, m)
		if err != nil {
			return err
		}
		s.posted.notification, s.posted.ts = n.ID, ts
	}
	// An incident whose log only fell silent may open again, and then goes on in its thread.
	if n.Status() == model.Resolved && !slices.ContainsFunc(n.Alerts, func(a model.Alert) bool { return a.Resolution == model.Silent }) {
		err = s.threads.Delete(ctx, key)
	} else {
		// Storing it anew with every message keeps a long incident's thread from expiring.
		err = s.threads.Put(ctx, key, []byte(cmp.Or(parent, s.posted.ts)+" "+s.channel))
	}
	if err != nil {
		return fmt.Errorf("store the incident's thread: %w", err)
	}
	return nil
}

// thread returns the timestamp of an incident's first message, or nothing if that is in
// another channel. Format 1 stored no channel after it, and is taken to mean the present one.
func (s *sink) thread(ctx context.Context, key string) (string, error) {
	value, err := s.threads.Get(ctx, key)
	ts, channel, named := strings.Cut(string(value), " ")
	if named && channel != s.channel {
		return "", err
	}
	return ts, err
}

// post returns the new message's timestamp, which an incoming webhook does not give.
func (s *sink) post(ctx context.Context, m message) (string, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return "", &sinks.Error{Reason: "encode the message: " + err.Error(), Permanent: true}
	}
	answer, err := s.client.Post(ctx, "application/json; charset=utf-8", body, nil)
	if err != nil {
		return "", err
	}
	var verdict struct {
		OK    *bool  `json:"ok"`
		Error string `json:"error"`
		TS    string `json:"ts"`
	}
	switch err := json.Unmarshal(answer.Body, &verdict); {
	case err == nil && verdict.OK != nil && !*verdict.OK:
		return "", refusal(s.client.Quote(verdict.Error))
	case (err != nil || verdict.OK == nil) && s.channel != "":
		return "", &sinks.Error{Reason: "the answer is not from Slack's API; with a token, leave url unset: " + s.client.Quote(string(answer.Body))}
	}
	return verdict.TS, nil
}

// refusal judges the error in an answer of ok:false.
func refusal(code string) error {
	temporary := slices.Contains([]string{
		"ratelimited", "rate_limited", "internal_error", "fatal_error", "request_timeout", "service_unavailable", "team_added_to_org",
	}, code)
	endpointAtFault := slices.Contains([]string{
		"channel_not_found", "not_in_channel", "is_archived", "restricted_action",
		"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope",
	}, code)
	remedy := map[string]string{
		"not_in_channel":    "; invite the app to the channel",
		"channel_not_found": "; check channel, and invite the app if the channel is private",
		"missing_scope":     "; give the app the scope chat:write",
		"invalid_auth":      "; check auth.token",
	}[code]
	return &sinks.Error{Reason: "Slack answered " + code + remedy, Permanent: !temporary, EndpointAtFault: endpointAtFault}
}
