package audit

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// OtherFields is the last step in the path of the fields that were too many to name.
const OtherFields = "(other fields)"

// Body is the fields of the part of an object that a write concerns: its status, or the rest.
type Body struct {
	// Logged is unset where the policy logs no body, and where it was not worth reading.
	Logged bool
	// Partial is set where the body has only some of the fields, as a patch does.
	Partial bool
	// Encoded is the fields. Equal fields are encoded alike.
	Encoded string
}

// Fields decodes the body. A value's text is masked and short, and empty where
// it may be secret. A field that a patch removes is there with an absent value.
func (b Body) Fields() (fields []objdiff.Field) {
	c := codec{in: b.Encoded, reading: true}
	for previous := ""; c.in != ""; {
		var f objdiff.Field
		c.field(&f, previous)
		if c.short {
			break
		}
		fields, previous = append(fields, f), f.Path
	}
	return fields
}

// Redactor shortens the values of Fields for an alert.
func Redactor() objdiff.Redactor { return objdiff.Redactor{Masker: masker()} }

// field reads or writes a field. Its path is stored as the length of the prefix that it shares with the previous one, and the rest.
func (c *codec) field(f *objdiff.Field, previous string) {
	shared := 0
	for shared < min(len(previous), len(f.Path)) && previous[shared] == f.Path[shared] {
		shared++
	}
	rest := f.Path[shared:]
	number(c, &shared)
	c.text(&rest, &f.Text)
	number(c, &f.Hash)
	number(c, &f.Unordered)
	number(c, &f.Len)
	if shared < 0 || shared > len(previous) {
		c.short = true
	}
	if c.reading && !c.short {
		f.Path = previous[:shared] + rest
	}
}

// appendFields encodes fields as they may be stored.
func appendFields(dst []byte, resource string, fields []objdiff.Field) []byte {
	redactor := Redactor()
	c, previous := codec{out: dst}, ""
	for _, f := range fields {
		if f.Value == objdiff.Scalar(nil) {
			f.Value = objdiff.Value{} // null removes a field in a patch, and stands for none in an object
		}
		shown := redactor.Value(resource, f.Path, f.Value)
		// A password can be found from its hash by guessing. A hash of 14 bits still shows
		// a change, but fits too many passwords to give one away.
		bits := 28
		if shown == "" || strings.Contains(shown, mask.Hidden) {
			bits = 14
		}
		f.Path, f.Text = redactor.Path(f.Path), shown
		if f.Absent() {
			f.Text = ""
		}
		f.Hash, f.Unordered = shorten(f.Hash, bits), shorten(f.Unordered, bits)
		c.field(&f, previous)
		previous = f.Path
	}
	return c.out
}

// shorten keeps a hash's first bits. Zero, which means none, stays apart from all others.
func shorten(hash uint64, bits int) uint64 {
	if hash == 0 {
		return 0
	}
	return max(hash>>(64-bits), 1)
}
