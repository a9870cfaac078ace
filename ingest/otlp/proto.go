package otlp

import (
	"errors"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/loopwatch/loopwatch/ingest/internal/protobuf"
	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Field numbers, by message, from opentelemetry/proto/logs/v1 and common/v1.
const (
	requestResourceLogs = 1

	resourceLogsResource = 1
	resourceLogsScopes   = 2
	resourceAttributes   = 1
	scopeLogsRecords     = 2

	logTime           = 1
	logSeverityNumber = 2
	logSeverityText   = 3
	logBody           = 5
	logAttributes     = 6
	logObservedTime   = 11

	valueString = 1
	valueBool   = 2
	valueInt    = 3
	valueDouble = 4
	valueArray  = 5
	valueList   = 6
	valueBytes  = 7

	groupValues = 1 // of ArrayValue and KeyValueList
)

var errTooManyAttributes = errors.New("too many attributes")

func (d *decoder) protoRequest(request []byte) error {
	return protobuf.EachOf(request, requestResourceLogs, func(logs []byte) error {
		d.resource = record.Labels{}
		if err := eachNested(logs, resourceLogsResource, resourceAttributes, d.protoLabel); err != nil {
			return err
		}
		return eachNested(logs, resourceLogsScopes, scopeLogsRecords, func(log []byte) error {
			if d.protoRecord(log) != nil {
				d.records.Malformed++
			}
			return d.records.Err()
		})
	})
}

func eachNested(message []byte, outer, inner protowire.Number, visit func([]byte) error) error {
	return protobuf.EachOf(message, outer, func(child []byte) error { return protobuf.EachOf(child, inner, visit) })
}

func (d *decoder) protoLabel(attribute []byte) error {
	key, value, err := protobuf.Pair(attribute)
	if err != nil {
		return err
	}
	set := func(value []byte) error {
		text, _, err := protobuf.Pair(value)
		d.resource.Set(key.Text(), text.Text())
		return err
	}
	if err := set(value.Bytes); err != nil {
		return err
	}
	// Of a list, such as an image's tags, the first serves as the label.
	return eachNested(value.Bytes, valueArray, groupValues, set)
}

func (d *decoder) protoRecord(message []byte) error {
	var log logRecord
	d.attributes = d.attributes[:0]
	err := protobuf.Each(message, func(f protobuf.Field) (err error) {
		switch f.Number {
		case logTime:
			log.time = f.Uint
		case logObservedTime:
			log.observed = f.Uint
		case logSeverityNumber:
			log.severityNumber = f.Uint
		case logSeverityText:
			log.severityText = f.Text()
		case logBody:
			log.body, err = d.protoValue(f.Bytes)
		case logAttributes:
			err = d.protoAttribute(f.Bytes)
		}
		return err
	})
	if err == nil {
		d.add(log)
	}
	return err
}

func (d *decoder) protoAttribute(message []byte) error {
	key, encoded, err := protobuf.Pair(message)
	if err != nil {
		return err
	}
	value, err := d.protoValue(encoded.Bytes)
	if err == nil && !d.attribute(key.Text(), value) {
		return errTooManyAttributes
	}
	return err
}

// chosen returns the field that an AnyValue has set.
func chosen(value []byte) (choice protobuf.Field, err error) {
	err = protobuf.Each(value, func(f protobuf.Field) error {
		choice = f
		return nil
	})
	return choice, err
}

// protoValue reads an AnyValue.
func (d *decoder) protoValue(value []byte) (record.Field, error) {
	choice, err := chosen(value)
	if err != nil || choice.Number == 0 || choice.Number == valueString || choice.Number == valueBytes {
		return record.Field{Value: choice.Text()}, err
	}
	d.write(text.Borrow(value), func() { d.scratch, err = d.appendProto(d.scratch[:0], value, 1) })
	return d.keep(), err
}

// appendProto writes an AnyValue as plain JSON.
func (d *decoder) appendProto(dst, value []byte, depth int) ([]byte, error) {
	choice, err := chosen(value)
	switch choice.Number {
	case valueString, valueBytes:
		return d.records.AppendString(dst, choice.Text()), err
	case valueBool:
		return strconv.AppendBool(dst, choice.Uint != 0), err
	case valueInt:
		return strconv.AppendInt(dst, int64(choice.Uint), 10), err
	case valueDouble:
		return record.AppendFloat(dst, math.Float64frombits(choice.Uint)), err
	case valueArray, valueList:
		return d.appendProtoGroup(dst, choice, depth)
	}
	return append(dst, "null"...), err
}

func (d *decoder) appendProtoGroup(dst []byte, group protobuf.Field, depth int) ([]byte, error) {
	if depth > d.records.MaxDepth {
		return dst, record.ErrTooDeep
	}
	brackets := "[]"
	if group.Number == valueList {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	err := protobuf.EachOf(group.Bytes, groupValues, func(member []byte) (err error) {
		if len(dst) > d.records.MaxLine {
			return nil
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if group.Number == valueList {
			key, value, err := protobuf.Pair(member)
			if err != nil {
				return err
			}
			dst, member = append(d.records.AppendString(dst, key.Text()), ':'), value.Bytes
		}
		dst, err = d.appendProto(dst, member, depth+1)
		return err
	})
	return append(dst, brackets[1]), err
}
