package web

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/text"
)

// Loss counts what one input has refused for one reason, or what the engine has forgotten to keep within a limit.
type Loss struct {
	// Input and Reason are the labels of loopwatch_ingest_refused_total. Where
	// Input is empty, Reason is the label of loopwatch_evictions_total.
	Input, Reason string
	Count         int64
	// LastAt is when Count was last seen to grow.
	LastAt time.Time
}

// RecentLosses returns the losses of the last hour, less those that a sender makes good by trying again.
func (st *pageState) RecentLosses() []Loss {
	retried := []string{"busy", "store_unavailable", "too_many_connections", "too_slow"}
	return filter(st.Losses, func(l Loss) bool { return !isStale(l.LastAt, st.At) && !slices.Contains(retried, l.Reason) })
}

// Sentence words the loss, with the setting that bears on it.
func (l Loss) Sentence() string {
	if l.Input == "" {
		return text.Count(l.Count, l.Reason+"s") + " forgotten to keep within `state.max_" + l.Reason + "s`"
	}
	return "Refused " + text.Count(l.Count, "times") + " on the `" + l.Input + "` input: " + l.whyRefused()
}

func (l Loss) whyRefused() string {
	if l.Reason == "unauthorized" && l.Input == "forward" {
		return "the shared key, login or TLS handshake does not match `forward.shared_key`, `forward.users` or `forward.tls`"
	}
	why, known := map[string]string{
		"unauthorized":         "the credentials are missing or do not match `http.ingest_auth`",
		"malformed":            "it could not be decoded; check the sender's protocol, port and TLS",
		"unsupported":          "its content type or compression is not supported",
		"too_large":            "it is over `limits.max_body_bytes` or `limits.max_decoded_bytes`",
		"too_deep":             "it nests deeper than `limits.max_depth`",
		"too_slow":             "it did not arrive within `limits.idle_timeout`",
		"too_many_connections": "`limits.max_connections` were open already",
		"busy":                 "other senders held all of `limits.max_in_flight_bytes`",
		"store_unavailable":    "it could not be stored; see `/readyz`",
	}[l.Reason]
	if !known {
		return l.Reason
	}
	return why
}
