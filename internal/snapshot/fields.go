package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// Int stores an integer.
func Int[T integer](f *Fields, name string, v *T) {
	if data, ok := f.take(name); ok {
		n, _, err := msgp.ReadInt64Bytes(data)
		f.check(name, err)
		*v = T(n)
	} else if !f.Reading() && *v != 0 {
		f.writeName(name)
		f.out = msgp.AppendInt64(f.out, int64(*v))
	}
}

// Bool stores a flag.
func Bool(f *Fields, name string, v *bool) {
	if data, ok := f.take(name); ok {
		var err error
		*v, _, err = msgp.ReadBoolBytes(data)
		f.check(name, err)
	} else if !f.Reading() && *v {
		f.writeName(name)
		f.out = msgp.AppendBool(f.out, true)
	}
}

// String stores a name or a label.
func String[T ~string](f *Fields, name string, v *T) {
	if data, ok := f.take(name); ok {
		s, _, err := msgp.ReadStringBytes(data)
		f.check(name, err)
		*v = T(s)
	} else if !f.Reading() && *v != "" {
		f.writeName(name)
		f.out = msgp.AppendString(f.out, string(*v))
	}
}

// Text stores text from a log, which the Filter masks as it is read.
func Text(f *Fields, name string, v *string) {
	String(f, name, v)
	if f.filter != nil && *v != "" {
		*v = f.filter.Text(*v)
	}
}

// Line stores a raw line, which the Filter masks or drops as it is read.
func Line(f *Fields, name string, v *string) {
	String(f, name, v)
	if f.filter != nil && *v != "" {
		*v = f.filter.Line(*v)
	}
}

// Struct stores a value that is always there.
func Struct(f *Fields, name string, v Value) {
	if data, ok := f.take(name); ok {
		f.read(data, v)
	} else if !f.Reading() {
		f.writeName(name)
		f.write(v)
	}
}

// Has reports whether a field is there to be read.
func (f *Fields) Has(name string) bool {
	_, ok := f.unread[name]
	return ok
}

type pointerTo[T any] interface {
	*T
	Value
}

// Pointer stores a value that may be nil.
func Pointer[T any, P pointerTo[T]](f *Fields, name string, v *P) {
	if f.Has(name) {
		*v = new(T)
	}
	if *v != nil {
		Struct(f, name, *v)
	}
}

// List stores a slice of values.
func List[T any, P pointerTo[T]](f *Fields, name string, v *[]T) {
	Each(f, name, v, func(item *T) Value { return P(item) })
}

// Pointers stores a slice of pointers, none of which is nil.
func Pointers[T any, P pointerTo[T]](f *Fields, name string, v *[]P) {
	Each(f, name, v, func(item *P) Value {
		if *item == nil {
			*item = new(T)
		}
		return *item
	})
}

// Each stores a slice of any type. It calls as to get the Value that stores each item.
func Each[T any](f *Fields, name string, v *[]T, as func(item *T) Value) {
	if data, ok := f.take(name); ok {
		size, data, err := msgp.ReadArrayHeaderBytes(data)
		f.check(name, err)
		*v = make([]T, size) // read has already skipped over the items, so a corrupt size cannot get here
		for i := 0; i < len(*v) && f.err == nil; i++ {
			data = f.read(data, as(&(*v)[i]))
		}
	} else if !f.Reading() && len(*v) > 0 {
		f.writeName(name)
		f.out = msgp.AppendArrayHeader(f.out, uint32(len(*v)))
		for i := range *v {
			f.write(as(&(*v)[i]))
		}
	}
}

// MaxColumns is the most numbers in a row of a Table.
const MaxColumns = 5

// Row is the numbers that stand for one item of a Table.
type Row [MaxColumns]int64

// Table stores a long slice of items that are a few numbers each, without a
// name for every number. Each is written as a varint of its difference from the
// one in the row before.
func Table[T any](f *Fields, name string, v *[]T, columns int, toRow func(T) Row, fromRow func(Row) T) {
	var previous Row
	if data, ok := f.take(name); ok {
		packed, _, err := msgp.ReadBytesZC(data)
		f.check(name, err)
		for len(packed) > 0 {
			for c := range columns {
				difference, size := binary.Varint(packed)
				if size <= 0 {
					f.check(name, errors.New("a row is cut short"))
					return
				}
				previous[c], packed = previous[c]+difference, packed[size:]
			}
			*v = append(*v, fromRow(previous))
		}
	} else if !f.Reading() && len(*v) > 0 {
		const bin32 = 0xc6 // bytes whose size, in the next four, is filled in afterwards
		f.writeName(name)
		f.out = append(f.out, bin32, 0, 0, 0, 0)
		start := len(f.out)
		for _, item := range *v {
			row := toRow(item)
			for c := range columns {
				f.out = binary.AppendVarint(f.out, row[c]-previous[c])
			}
			previous = row
		}
		binary.BigEndian.PutUint32(f.out[start-4:], uint32(len(f.out)-start))
	}
}

// Ints stores a slice of integers.
func Ints[T integer](f *Fields, name string, v *[]T) {
	Table(f, name, v, 1, func(n T) Row { return Row{int64(n)} }, func(r Row) T { return T(r[0]) })
}

// Alert stores an alert, which may be nil, in the form that it has wherever it is stored.
func Alert(f *Fields, name string, v **model.Alert) {
	var encoded string
	if !f.Reading() && *v != nil {
		data, err := json.Marshal(stored.FromAlert(**v))
		f.check(name, err)
		encoded = string(data)
	}
	String(f, name, &encoded)
	if !f.Reading() || encoded == "" {
		return
	}
	var a stored.Alert
	f.check(name, json.Unmarshal([]byte(encoded), &a))
	*v = new(a.Model())
	if f.filter != nil {
		(*v).Mask(f.filter.Text, f.filter.Line)
	}
}

// Object stores an object's identity.
func Object(f *Fields, name string, v *model.Object) {
	if f.Reading() || *v != (model.Object{}) {
		Struct(f, name, (*object)(v))
	}
}

type object model.Object

func (o *object) Fields(f *Fields) {
	String(f, "group", &o.Group)
	String(f, "kind", &o.Kind)
	String(f, "resource", &o.Resource)
	String(f, "namespace", &o.Namespace)
	String(f, "name", &o.Name)
}
