package otlp

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/ingest/internal/record"
)

func (d *decoder) jsonRequest(body string) error {
	if err := d.records.CheckJSON(body); err != nil {
		return err
	}
	resources := gjson.Get(body, "resourceLogs")
	if !resources.IsArray() && strings.Trim(body, "{} \t\r\n") != "" {
		return errors.New(`the body has no "resourceLogs" array`)
	}
	each(resources, func(logs gjson.Result) {
		d.resource = record.Labels{}
		each(logs.Get("resource.attributes"), func(attribute gjson.Result) {
			value := attribute.Get("value")
			// Of a list, such as an image's tags, the first serves as the label.
			d.resource.Set(attribute.Get("key").Str, cmp.Or(value.Get("stringValue").Str, value.Get("arrayValue.values.0.stringValue").Str))
		})
		each(logs.Get("scopeLogs"), func(scope gjson.Result) { each(scope.Get("logRecords"), d.jsonRecord) })
	})
	return nil
}

func each(array gjson.Result, visit func(gjson.Result)) {
	if array.IsArray() {
		array.ForEach(func(_, element gjson.Result) bool {
			visit(element)
			return true
		})
	}
}

func (d *decoder) jsonRecord(raw gjson.Result) {
	var log logRecord
	d.attributes = d.attributes[:0]
	ok := raw.IsObject()
	raw.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "timeUnixNano":
			log.time = value.Uint()
		case "observedTimeUnixNano":
			log.observed = value.Uint()
		case "severityNumber":
			log.severityNumber = value.Uint()
		case "severityText":
			log.severityText = value.Str
		case "body":
			log.body = d.jsonValue(value)
		case "attributes":
			each(value, func(attribute gjson.Result) {
				ok = ok && d.attribute(attribute.Get("key").Str, d.jsonValue(attribute.Get("value")))
			})
		}
		return ok
	})
	if !ok {
		d.records.Malformed++
		return
	}
	d.add(log)
}

// jsonChoice returns the key that an AnyValue has set, and its content. Bytes are returned as a string.
func jsonChoice(value gjson.Result) (kind string, content gjson.Result) {
	value.ForEach(func(key, member gjson.Result) bool {
		kind, content = key.Str, member
		return false
	})
	if kind == "bytesValue" {
		decoded, _ := base64.StdEncoding.DecodeString(content.Str) // what comes before a fault is kept
		return "stringValue", gjson.Result{Str: string(decoded)}
	}
	return kind, content
}

// jsonValue reads an AnyValue.
func (d *decoder) jsonValue(value gjson.Result) record.Field {
	if kind, content := jsonChoice(value); kind == "stringValue" || kind == "" {
		return record.Field{Value: content.Str}
	}
	d.write(value.Raw, func() { d.scratch = d.appendJSON(d.scratch[:0], value) })
	return d.keep()
}

// appendJSON writes an AnyValue as plain JSON. The whole body's nesting has been checked.
func (d *decoder) appendJSON(dst []byte, value gjson.Result) []byte {
	kind, content := jsonChoice(value)
	brackets := "[]"
	switch kind {
	case "stringValue":
		return d.records.AppendString(dst, content.Str)
	case "boolValue":
		return strconv.AppendBool(dst, content.Bool())
	case "intValue":
		return strconv.AppendInt(dst, content.Int(), 10)
	case "doubleValue":
		return record.AppendFloat(dst, content.Float())
	case "kvlistValue":
		brackets = "{}"
	case "arrayValue":
	default:
		return append(dst, "null"...)
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	each(content.Get("values"), func(member gjson.Result) {
		if len(dst) > d.records.MaxLine {
			return
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if kind == "kvlistValue" {
			dst, member = append(d.records.AppendString(dst, member.Get("key").Str), ':'), member.Get("value")
		}
		dst = d.appendJSON(dst, member)
	})
	return append(dst, brackets[1])
}
