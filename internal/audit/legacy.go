package audit

import (
	"strconv"
	"strings"
	"time"
)

const (
	legacyMark = ` AUDIT: id="`
	// maxLegacyPrefix leaves room for the time, and for a node's name before it.
	maxLegacyPrefix = 128
)

// isLegacy recognises a line of --audit-log-format=legacy.
func isLegacy(line string) bool {
	return strings.Contains(line[:min(len(line), maxLegacyPrefix)], legacyMark)
}

// legacyLine reads `TIME AUDIT: id="…" stage="…" method="…" user="…" uri="…" response="200"`.
func (d *Decoder) legacyLine(line string) {
	prefix, pairs, _ := strings.Cut(line, " AUDIT: ")
	var r request
	r.finished, _ = time.Parse(time.RFC3339Nano, prefix[strings.LastIndexByte(prefix, ' ')+1:]) // with no time, it counts as broken
	r.received = r.finished
	values := map[string]string{}
	for pairs != "" {
		key, rest, _ := strings.Cut(strings.TrimSpace(pairs), "=")
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			break
		}
		values[key], _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		pairs = rest[len(quoted):]
	}
	response, whole := values["response"]
	if !whole {
		d.Broken++
		return
	}
	r.id = values["id"]
	r.verb = Verb(values["method"])
	r.done = isLastStage(values["stage"])
	r.user = values["user"]
	r.agent = values["user-agent"]
	r.uri = values["uri"]
	r.code, _ = strconv.Atoi(response) // it is "<deferred>" before the last stage
	r.readURI()
	d.reduce(&r)
}
