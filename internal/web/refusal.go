package web

// Refusal counts what one input has refused for one reason.
type Refusal struct {
	// Input and Reason are the labels of loopwatch_ingest_refused_total.
	Input, Reason string
	Count         int64
}

// Why words the reason, with the setting that bears on it.
func (r Refusal) Why() string {
	if r.Reason == "unauthorized" && r.Input == "forward" {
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
	}[r.Reason]
	if !known {
		return r.Reason
	}
	return why
}
