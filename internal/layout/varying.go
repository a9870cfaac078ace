package layout

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Varying is a line cut at the two parts that differ from one reconcile to the next.
// It is a quick guess, made without taking the line apart.
type Varying struct {
	Stamp model.Stamp
	// ReconcileID is controller-runtime's, or empty.
	ReconcileID string
	// Fixed is the text before the time, between the two, and after the id.
	Fixed [3]string
}

// Cut finds a time near the start of a line, and a reconcile id after it. It reports false
// if there is no such time. v may hold the previous line, whose id the next most often repeats.
func (v *Varying) Cut(line string) bool {
	var rest string
	if isKlog(line) {
		v.Fixed[0] = line[:1]
		v.Stamp, rest = cutKlogStamp(line)
	} else {
		const reach = len(`{"level":"warning","@timestamp":"2`)
		at := 0
		for at < min(len(line), reach) && !isDigit(line[at]) {
			at++
		}
		v.Fixed[0] = line[:at]
		v.Stamp, rest = cutStamp(line[at:])
	}
	if v.Stamp.Nanos == 0 {
		return false
	}
	v.Fixed[1], v.ReconcileID, v.Fixed[2] = cutReconcileID(rest, v.ReconcileID)
	return true
}

// cutReconcileID cuts s around the UUID after the key reconcileID, in JSON or in pairs. known is a UUID that needs no check.
func cutReconcileID(s, known string) (before, id, after string) {
	const uuidLength = 36
	for at := 0; ; {
		found := strings.IndexByte(s[at:], 'D') // the key's rarest letter
		if found < 0 {
			return s, "", ""
		}
		at += found + 1
		if !strings.HasSuffix(s[:at], "reconcileID") {
			continue
		}
		for at < len(s) && (s[at] == '"' || s[at] == ':' || s[at] == '=' || s[at] == ' ') {
			at++
		}
		if end := at + uuidLength; end <= len(s) && (s[at:end] == known || isHexAndDashes(s[at:end])) {
			return s[:at], s[at:end], s[end:]
		}
	}
}

// isHexAndDashes looks each byte up in a set of bits, which starts at the dash, since a branch on random digits is slow.
func isHexAndDashes(s string) bool {
	const allowed uint64 = 1 | (1<<10-1)<<('0'-'-') | (1<<6-1)<<('a'-'-')
	all := uint64(1)
	for i := range len(s) {
		all &= allowed >> (s[i] - '-')
	}
	return all == 1
}

// IsSingleLine is a quick test that ParseRecord would take only the first of entries. It may miss some that it would.
func IsSingleLine(entries []Entry) bool {
	if len(entries) == 1 || entries[1].Source != entries[0].Source {
		return true
	}
	return Opens(entries[1].Text) && !isOlderKlog(entries[1].Text, entries[0].Text)
}
