package audit

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// HeadBytes is how much of an input Recognise wants to see.
	HeadBytes = 64 << 10
	// readBytes is how much is read at a time.
	readBytes = 256 << 10
	// largeBytes is the size from which an unfinished value is not tried again after every read.
	largeBytes = 16 << 10
)

// Format is how an input that holds audit events is laid out.
type Format uint8

// The formats.
const (
	// Lines is any log whose lines can be decoded one by one, if they hold events at all.
	Lines Format = iota
	// JSON is events in documents that may span lines, or have no line breaks.
	JSON
	// YAML is what gcloud prints by default.
	YAML
	// Table is CSV with a column for each field, as Azure exports its AKSAudit table.
	Table
)

// Recognise returns the format of the input that starts with head.
func Recognise(head string) Format {
	head = strings.TrimLeft(head[:min(len(head), HeadBytes)], " \t\r\n")
	first, _, _ := strings.Cut(head, "\n")
	switch {
	case strings.Contains(first, "AuditId") && strings.Contains(first, "RequestUri") && !strings.Contains(first, "{"):
		return Table
	case strings.Contains("\n"+head, "\nprotoPayload:"):
		return YAML
	case isJSONDocument(head):
		return JSON
	}
	return Lines
}

// isJSONDocument reports whether head holds events that Decode would not get whole, line by line.
func isJSONDocument(head string) bool {
	first, rest, complete := strings.Cut(head, "\n")
	opensDocument := strings.HasPrefix(head, "{") || strings.HasPrefix(head, "[")
	if opensDocument && isCloudWatch(head) {
		return true
	}
	if !MayHold(head) {
		return false
	}
	if _, err := valueEnd(first, 0); opensDocument && (!complete || errors.Is(err, errShort)) {
		return holdsEvents(head)
	}
	// An indented event has its id on a line of its own, whatever precedes the event.
	for line := range strings.Lines(rest) {
		key, _, _ := strings.Cut(strings.TrimLeft(line, " \t"), ":")
		if key == `"auditID"` || key == `"AuditId"` || key == `"insertId"` {
			return holdsEvents(head)
		}
	}
	return false
}

// isCloudWatch recognises the exports that may show no event in their head:
// those that are compressed, and those that start with another of EKS's streams.
func isCloudWatch(head string) bool {
	w := walker{text: head}
	switch key, _ := w.key(); key {
	case "awslogs", "requestId", "records", "Records":
		return strings.Contains(head, `"`+gzipInBase64)
	case "events", "messageType":
		return strings.Contains(head, `"kube-apiserver-`) || strings.Contains(head, "/aws/eks/")
	}
	return false
}

func holdsEvents(s string) bool {
	return NewDecoder(func(*Event) {}).Decode(s, 0)
}

// Stream decodes all of r, which is UTF-8 in the given format. It holds one event
// at a time in a buffer. When that is full, it calls grow for a larger copy, which
// lets the caller account for the memory. grow may be nil.
func (d *Decoder) Stream(r io.Reader, format Format, grow func([]byte) ([]byte, error)) error {
	if grow == nil {
		grow = func(b []byte) ([]byte, error) { return slices.Grow(b, max(len(b), readBytes)), nil }
	}
	d.cluster, d.line = "", 1
	switch format {
	case YAML:
		return d.window(r, grow, d.yamlDocuments)
	case Table:
		return d.table(r)
	}
	return d.window(r, grow, d.search)
}

// window passes r to decode a piece at a time. What decode does not consume starts the next piece.
func (d *Decoder) window(r io.Reader, grow func([]byte) ([]byte, error), decode func(s string, final bool) (consumed int)) error {
	var buffer []byte
	for tried := 0; ; {
		if len(buffer) == cap(buffer) {
			var err error
			if buffer, err = grow(buffer); err != nil {
				return err
			}
		}
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		// A large value is tried again only when twice as much is there, which keeps the work linear.
		if err == nil && tried > largeBytes && len(buffer) < min(2*tried, MaxEventBytes) {
			continue
		}
		d.counted = 0
		consumed := decode(text.Borrow(buffer), err != nil)
		d.countLines(text.Borrow(buffer), consumed)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		buffer = append(buffer[:0], buffer[consumed:]...)
		tried = len(buffer)
	}
}

// yamlDocuments splits s at its separators, so that a broken document costs only itself.
func (d *Decoder) yamlDocuments(s string, final bool) (consumed int) {
	for consumed < len(s) {
		document, _, whole := strings.Cut(s[consumed:], "\n---")
		if !whole && !final && len(document) < MaxEventBytes {
			break
		}
		d.countLines(s, consumed)
		d.yamlDocument(document)
		consumed = min(len(s), consumed+len(document)+1)
	}
	return consumed
}

func (d *Decoder) yamlDocument(document string) {
	if !MayHold(document) {
		return
	}
	var entry any
	if len(document) >= MaxEventBytes || yaml.Unmarshal([]byte(document), &entry) != nil {
		d.Broken++
		return
	}
	d.converted(entry)
}

// converted decodes a value that was read from another format.
func (d *Decoder) converted(value any) {
	encoded, err := json.Marshal(value)
	if err != nil {
		d.Broken++
		return
	}
	d.unwrap(text.Borrow(encoded))
}

// table reads each row as an object whose keys are the columns' names.
func (d *Decoder) table(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxEventBytes)
	var columns []string
	for ; lines.Scan(); d.line++ {
		cells, err := csv.NewReader(strings.NewReader(strings.TrimSpace(lines.Text()))).Read()
		switch {
		case errors.Is(err, io.EOF): // a blank line
		case columns == nil:
			columns = cells
		case err != nil || len(cells) != len(columns):
			d.Broken++
		default:
			row := map[string]string{}
			for i, column := range columns {
				row[strings.TrimSuffix(column, " [UTC]")] = cells[i]
			}
			d.converted(row)
		}
	}
	return lines.Err()
}
