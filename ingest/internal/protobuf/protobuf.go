// Package protobuf walks a protocol buffer in place. Unmarshalling into
// generated types would turn each two bytes of a hostile message into a
// hundred of memory before any limit could be applied.
package protobuf

import (
	"errors"

	"github.com/tinylib/msgp/msgp"
	"google.golang.org/protobuf/encoding/protowire"
)

// ErrInvalid is returned for bytes that are not a protocol buffer.
var ErrInvalid = errors.New("not a valid protocol buffer")

// Field is one field of a message. Its wire type decides which value is set.
type Field struct {
	Number protowire.Number
	Bytes  []byte
	Uint   uint64
}

// Text returns Bytes as a string that shares the message's memory.
func (f Field) Text() string { return msgp.UnsafeString(f.Bytes) }

// Each visits the fields of message in order, until visit fails.
func Each(message []byte, visit func(Field) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeTag(message)
		if size < 0 {
			return ErrInvalid
		}
		message = message[size:]
		field := Field{Number: number}
		switch kind {
		case protowire.BytesType:
			field.Bytes, size = protowire.ConsumeBytes(message)
		case protowire.VarintType:
			field.Uint, size = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			field.Uint, size = protowire.ConsumeFixed64(message)
		default:
			size = protowire.ConsumeFieldValue(number, kind, message)
		}
		if size < 0 {
			return ErrInvalid
		}
		message = message[size:]
		if err := visit(field); err != nil {
			return err
		}
	}
	return nil
}

// EachOf visits the content of the fields that have the given number.
func EachOf(message []byte, number protowire.Number, visit func([]byte) error) error {
	return Each(message, func(f Field) error {
		if f.Number != number {
			return nil
		}
		return visit(f.Bytes)
	})
}

// Pair returns fields 1 and 2, which is how both Loki and OTLP spell a key and
// its value, and how a Timestamp spells seconds and nanoseconds.
func Pair(message []byte) (first, second Field, err error) {
	err = Each(message, func(f Field) error {
		switch f.Number {
		case 1:
			first = f
		case 2:
			second = f
		}
		return nil
	})
	return first, second, err
}
