// Package jsonlist reads the items of JSON lists one at a time, however long the lists are.
package jsonlist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxItemBytes bounds one item.
const maxItemBytes = 64 << 20

// Reader reads a stream of JSON values. It yields the elements of an array, the
// elements of an object's "items" as Kubernetes lists have them, and any other object whole.
type Reader struct {
	in      *io.LimitedReader
	decoder *json.Decoder
	// inArray is set within a list, and inObject within the object around it.
	inArray, inObject bool
	// members are those of the current object, unless it has turned out to be a list.
	members []byte
	isList  bool
	// isRecord is set once the object has shown a key that no list has.
	isRecord bool
	item     json.RawMessage
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader {
	in := &io.LimitedReader{R: r}
	return &Reader{in: in, decoder: json.NewDecoder(in)}
}

// Next returns the next item, which is valid until the next call, or io.EOF after the last.
func (r *Reader) Next() (item []byte, err error) {
	r.in.N = maxItemBytes
	for item == nil && err == nil {
		switch {
		case r.inArray:
			item, err = r.element()
		case r.inObject:
			item, err = r.member()
		default:
			err = r.open()
		}
	}
	switch {
	case err != nil && r.in.N == 0:
		return nil, fmt.Errorf("an item of its JSON is larger than %d MiB", maxItemBytes>>20)
	case errors.Is(err, io.EOF) && r.InValue():
		return nil, io.ErrUnexpectedEOF
	case err != nil:
		return nil, err
	}
	return item, nil
}

// InValue reports whether a list or an object is open. After an error, it tells a broken value from other text after the last.
func (r *Reader) InValue() bool { return r.inArray || r.inObject }

// Unread returns what has been taken from the stream, and not read.
func (r *Reader) Unread() io.Reader { return r.decoder.Buffered() }

// IsListKey reports whether a Kubernetes list can have that key, now or in the releases before 2020.
func IsListKey(key string) bool {
	switch key {
	case "kind", "apiVersion", "metadata", "items", "selfLink", "resourceVersion", "Items":
		return true
	}
	return false
}

func (r *Reader) open() error {
	token, err := r.decoder.Token()
	r.inArray, r.inObject = token == json.Delim('['), token == json.Delim('{')
	r.members, r.isList, r.isRecord = append(r.members[:0], '{'), false, false
	return err
}

func (r *Reader) element() ([]byte, error) {
	if r.decoder.More() {
		err := r.decoder.Decode(&r.item)
		return r.item, err
	}
	_, err := r.decoder.Token()
	r.inArray = err != nil
	return nil, err
}

// member reads one member of an object. After the last, it returns the object, unless that was a list.
func (r *Reader) member() ([]byte, error) {
	token, err := r.decoder.Token()
	key, isKey := token.(string)
	switch {
	case err != nil:
		return nil, err
	case !isKey:
		if r.inObject = false; r.isList {
			return nil, nil
		}
		return append(r.members, '}'), nil
	case strings.EqualFold(key, "items") && !r.isRecord:
		token, err = r.decoder.Token()
		if r.isList, r.inArray = true, token == json.Delim('['); err == nil && token != nil && !r.inArray {
			err = errors.New(`the "items" of its JSON are no list`)
		}
		return nil, err
	}
	r.isRecord = r.isRecord || !IsListKey(key)
	if err := r.decoder.Decode(&r.item); err != nil {
		return nil, err
	}
	if len(r.members) > 1 {
		r.members = append(r.members, ',')
	}
	quoted, err := json.Marshal(key)
	r.members = append(append(append(r.members, quoted...), ':'), r.item...)
	return nil, err
}
