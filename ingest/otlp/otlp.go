// Package otlp receives OpenTelemetry logs at POST /v1/logs, as a protocol
// buffer or as JSON.
package otlp

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
)

// NewHandler returns the handler of POST /v1/logs.
func NewHandler(store ingest.Store, gate *ingest.Gate, auth access.Auth) http.Handler {
	return &intake.Handler{Input: (*intake.Gate)(gate).Input("otlp"), Store: store, Auth: auth, Decode: decode, Accepted: accepted, Refused: refused}
}

func decode(r intake.Request) error {
	if r.MediaType != jsonType && r.MediaType != protobufType && r.MediaType != "application/protobuf" {
		return intake.Refusal(intake.Unsupported, "Content-Type must be %s or %s", protobufType, jsonType)
	}
	body, err := r.Decoded()
	if err != nil {
		return err
	}
	d := decoder{records: &r.Records, fallback: r.Source}
	if r.MediaType == jsonType {
		return d.jsonRequest(msgp.UnsafeString(body))
	}
	return d.protoRequest(body)
}

// accepted answers with an ExportLogsServiceResponse, which names a partial success if records were skipped.
func accepted(w http.ResponseWriter, r intake.Request) {
	const why = "malformed log records were skipped"
	rejected := r.Records.Malformed
	if r.MediaType == jsonType {
		w.Header().Set("Content-Type", jsonType)
		if rejected == 0 {
			fmt.Fprint(w, "{}")
		} else {
			fmt.Fprintf(w, `{"partialSuccess":{"rejectedLogRecords":"%d","errorMessage":%q}}`, rejected, why)
		}
		return
	}
	w.Header().Set("Content-Type", protobufType)
	if rejected > 0 {
		partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(rejected))
		partial = protowire.AppendString(protowire.AppendTag(partial, 2, protowire.BytesType), why)
		_, _ = w.Write(protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), partial)) // the records are stored either way
	}
}

// refused answers with a google.rpc.Status in the request's encoding, as OTLP
// requires. Exporters log its message, and ignore its code.
func refused(w http.ResponseWriter, mediaType string, status int, message string) {
	const messageField = 2
	message = strings.ToValidUTF8(message, "?")
	body := protowire.AppendString(protowire.AppendTag(nil, messageField, protowire.BytesType), message)
	if mediaType == jsonType {
		body, _ = json.Marshal(map[string]string{"message": message}) // strings cannot fail
	} else {
		mediaType = protobufType
	}
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // the status says enough
}

// decoder holds what the two encodings share: what a log record means.
type decoder struct {
	records  *record.Collector
	fallback model.Source
	resource record.Labels
	scratch  []byte

	attributes, fields []record.Field
}

// logRecord is a LogRecord, less its attributes, which are in the decoder.
type logRecord struct {
	time, observed uint64
	severityNumber uint64
	severityText   string
	body           record.Field
}

// attribute keeps one of the current record's attributes, and reports false if it has too many.
func (d *decoder) attribute(key string, value record.Field) bool {
	value.Key = key
	d.attributes = append(d.attributes, value)
	return len(d.attributes) <= record.MaxFields
}

// write runs toScratch, which writes the encoded value as JSON up to the line
// limit, and runs it again without that limit if it has cut an audit event.
func (d *decoder) write(encoded string, toScratch func()) {
	if toScratch(); len(d.scratch) > d.records.MaxLine && audit.MayHold(encoded) {
		d.records.WithAuditLimit(toScratch)
	}
}

// keep returns the JSON in scratch as a value.
func (d *decoder) keep() record.Field {
	return record.Field{Value: d.records.Keep(d.scratch), Encoding: record.JSON}
}

func (d *decoder) add(log logRecord) {
	if log.time == 0 {
		log.time = log.observed
	}
	at := time.Unix(0, int64(log.time))
	labels, tailed, level := d.resource, false, log.level()
	d.fields = append(d.fields[:0], record.Field{Key: "level", Value: level}, record.Field{Key: "msg", Value: log.body.Value})
	for _, f := range d.attributes {
		tailed = tailed || slices.Contains([]string{"log.file.name", "log.file.path", "log.iostream", "kubernetes", "_p", "logtag"}, f.Key)
		if f.Key == "log.file.path" || strings.HasPrefix(f.Key, "k8s.") || f.Key == "container.id" {
			labels.Set(f.Key, f.Value)
		} else {
			d.fields = append(d.fields, f)
		}
	}
	source, others := record.Merge(labels.Source(), d.fallback), d.fields[2:]
	if level != "" && len(others) > 0 && !tailed && log.body.Encoding == record.Text && !strings.HasPrefix(log.body.Value, "{") {
		// An SDK sends the message alone as the body, and the logger's keys as attributes.
		d.records.Record(source, at, d.fields)
		return
	}
	d.records.Line(d.records.SourceBeside(log.body.Value, others, source), at, log.body.Value)
}

func (log logRecord) level() string {
	if log.severityText != "" || log.severityNumber < 1 || log.severityNumber > 24 {
		return log.severityText
	}
	return [...]string{"trace", "debug", "info", "warn", "error", "fatal"}[(log.severityNumber-1)/4]
}
