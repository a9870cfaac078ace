package record

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Line adds text that is either what the process wrote or a shipper's record
// written out: as JSON, as a quoted string, or in Fluent Bit's key_value form.
func (c *Collector) Line(source model.Source, at time.Time, line string) {
	switch {
	case line == "":
	case line[0] == '{':
		if mayBeRecord(line) && c.object(source, at, line) {
			return
		}
	case line[0] == '"':
		if line[len(line)-1] == '"' && gjson.Valid(line) {
			line = gjson.Parse(line).Str
		}
	case strings.HasPrefix(line, auditKeyValues):
		c.addAuditKeyValues(source, at, line)
		return
	case isKeyValue(line):
		if fields, ok := c.keyValues(line); ok {
			c.Record(source, at, fields)
			return
		}
	}
	c.addText(source, at, line)
}

// mayBeRecord spares most of an operator's own JSON lines from being parsed here.
func mayBeRecord(line string) bool {
	for _, mark := range [...]string{`log"`, `kubernetes"`, `_p"`, `logtag"`, `"stdout"`, `"stderr"`, `vedObject"`, `garding"`} {
		if strings.Contains(line, mark) {
			return true
		}
	}
	return strings.HasPrefix(line, `{"date":`)
}

// Lines adds each line of plain text.
func (c *Collector) Lines(source model.Source, body string) {
	if c.addAuditDocument(source, body) {
		return
	}
	for body != "" && c.err == nil {
		var line string
		line, body, _ = strings.Cut(body, "\n")
		if line = strings.TrimSuffix(line, "\r"); strings.HasPrefix(line, "{") {
			c.Line(source, time.Time{}, line)
		} else {
			c.add(source, time.Time{}, line)
		}
	}
}
