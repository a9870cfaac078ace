// Package snapshot is the form in which the engine's state is kept: MessagePack
// maps with named fields. A type lists its stored fields once, in a method that
// serves both writing and reading, so renaming a Go field changes nothing that
// is stored. A stored field that nothing reads is an error, never a silent loss.
package snapshot

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Value is a type that can be stored.
type Value interface {
	// Fields passes each stored field to one of this package's functions.
	Fields(f *Fields)
}

// Filter is applied to log text as it is read, so that stricter settings reach what was stored before them.
type Filter struct {
	// Text masks secrets. Line does the same for a whole raw line, or drops it.
	Text, Line func(string) string
}

// Fields writes or reads the fields of one value. A field with a zero value is not written.
type Fields struct {
	out     []byte
	written int

	// unread is nil while writing.
	unread map[string][]byte
	filter *Filter
	err    error
}

// Append appends the stored form of v to out.
func Append(out []byte, v Value) ([]byte, error) {
	f := Fields{out: out}
	f.write(v)
	return f.out, f.err
}

// Read fills in v from its stored form. filter may be nil.
func Read(data []byte, v Value, filter *Filter) error {
	f := Fields{filter: filter}
	f.read(data, v)
	return f.err
}

// Reading reports whether the fields are being read.
func (f *Fields) Reading() bool { return f.unread != nil }

// Filter returns the filter that applies to what is being read, or nil.
func (f *Fields) Filter() *Filter { return f.filter }

// Fail reports a value that cannot be read or written. The first failure is kept.
func (f *Fields) Fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *Fields) write(v Value) {
	const map16 = 0xde // a map whose size, in the next two bytes, is filled in afterwards
	outer, header := f.written, len(f.out)
	f.out, f.written = append(f.out, map16, 0, 0), 0
	v.Fields(f)
	f.out[header+1], f.out[header+2] = byte(f.written>>8), byte(f.written)
	f.written = outer
}

// read fills in v from the map that data starts with, and returns what follows it.
func (f *Fields) read(data []byte, v Value) []byte {
	unread := map[string][]byte{}
	size, data, err := msgp.ReadMapHeaderBytes(data)
	for ; size > 0 && err == nil; size-- {
		var name string
		var value []byte
		if name, value, err = msgp.ReadStringBytes(data); err == nil {
			data, err = msgp.Skip(value)
			unread[name] = value
		}
	}
	if err != nil {
		f.Fail(err)
		return nil
	}
	outer := f.unread
	f.unread = unread
	v.Fields(f)
	f.unread = outer
	if len(unread) > 0 {
		f.Fail(fmt.Errorf("%T has the unknown fields %q: it was %w", v, slices.Sorted(maps.Keys(unread)), model.ErrNewerFormat))
	}
	return data
}

// take returns the data at a field's value, and marks the field as read.
func (f *Fields) take(name string) (data []byte, ok bool) {
	data, ok = f.unread[name]
	delete(f.unread, name)
	return data, ok
}

func (f *Fields) writeName(name string) {
	f.out = msgp.AppendString(f.out, name)
	f.written++
}

func (f *Fields) check(name string, err error) {
	if err != nil {
		f.Fail(fmt.Errorf("%s: %w", name, err))
	}
}
