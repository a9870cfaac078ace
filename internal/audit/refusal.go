package audit

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/objdiff"
)

const (
	// Of a refusal's message, maxRawMessageBytes are read and maxMessageBytes are kept.
	maxRawMessageBytes, maxMessageBytes = 64 << 10, 600
	// maxQuotedBytes is the longest value that a message may quote. A longer
	// one is a part of the object, such as a pod template with its environment.
	maxQuotedBytes = 120
	leftOut        = "…"
)

// The reasons that tell the meanings of 409 apart.
const (
	ReasonAlreadyExists = "AlreadyExists"
	ReasonConflict      = "Conflict"
)

// reasonOf returns the reason of a refusal. GKE and the legacy format give none.
func reasonOf(r *request) string {
	switch reason := cmp.Or(r.reason, stringOf(member(r.reply, "reason"))); {
	case reason != "" || r.code != http.StatusConflict:
		return reason
	case r.verb == Create:
		return ReasonAlreadyExists
	}
	return ReasonConflict
}

// refusal returns the server's message, less whatever it quotes that may be secret.
func (d *Decoder) refusal(r *request) string {
	message := cmp.Or(r.message, stringOf(member(r.reply, "message")))
	message = message[:min(len(message), maxRawMessageBytes)]
	secret := objdiff.Confidential(r.object.Resource, "")
	if head, _, denied := cutDenial(message); denied && secret {
		// A policy may quote the object in any way.
		message = head + " " + leftOut
	} else if !denied {
		// What follows the first line is a diff of the object.
		message, _, _ = strings.Cut(message, "\n")
	}
	if secret && !wordedByKubernetes(r.code, message) {
		return ""
	}
	message = withoutValues(message, secret)
	return d.messages.get(xxhash.Sum64String(message), func() string { return masker().Clean(message, maxMessageBytes) })
}

// cutDenial splits the message of a webhook or an admission policy before the part that its author wrote.
func cutDenial(message string) (head, rest string, ok bool) {
	for _, mark := range [...]string{" denied the request", " denied request"} {
		if head, rest, ok := strings.Cut(message, mark); ok {
			return head + mark + ":", rest, true
		}
	}
	return message, "", false
}

// wordedByKubernetes reports whether a message is of a kind that quotes values only as withoutValues expects.
func wordedByKubernetes(code int, message string) bool {
	if code == http.StatusBadRequest || code >= http.StatusInternalServerError {
		return strings.HasSuffix(message, leftOut) || strings.Contains(message, "failed calling webhook")
	}
	return true
}

// quotedValue finds where a validation error quotes a field's value.
var quotedValue = regexp.MustCompile(`(?:Invalid|Unsupported|Duplicate) value: `)

// withoutValues leaves out the values that a validation error quotes: all of them, or those that are long or in an environment.
func withoutValues(message string, all bool) string {
	var out strings.Builder
	for {
		match := quotedValue.FindStringIndex(message)
		if match == nil {
			return out.String() + message
		}
		head, rest := message[:match[1]], message[match[1]:]
		value := rest[:quotedLength(rest)]
		message = rest[len(value):]
		mayBeEnv := strings.Contains(head, ".env[") || strings.Contains(strings.ToLower(value), "env")
		if all || mayBeEnv || len(value) > maxQuotedBytes {
			value = leftOut
		}
		out.WriteString(head + value)
	}
}

// quotedLength returns the length of the value that s starts with, which is written as JSON or as Go.
func quotedLength(s string) int {
	depth := 0
	for at := 0; at < len(s); at++ {
		switch s[at] {
		case '"':
			quoted, err := strconv.QuotedPrefix(s[at:])
			if err != nil {
				return len(s)
			}
			at += len(quoted) - 1
		case '{', '[', '(':
			depth++
		case '}', ']', ')':
			depth--
		case ':', ',':
			if depth <= 0 {
				return at
			}
		}
	}
	return len(s)
}
