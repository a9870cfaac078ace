// Package secret holds credentials so that they cannot be printed by accident.
package secret

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/loopwatch/loopwatch/internal/text"
)

const hidden = "[hidden]"

// Value is a credential. It prints, logs and marshals as a placeholder.
type Value string

// Reveal returns the credential itself.
func (v Value) Reveal() string { return string(v) }

// String returns the placeholder.
func (Value) String() string { return hidden }

// GoString returns the placeholder.
func (Value) GoString() string { return hidden }

// MarshalText returns the placeholder.
func (Value) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// Resolve returns the credential that the setting key gives, either inline or
// through its sibling key_file. White space around a file's content is dropped.
func Resolve(key string, inline Value, file string) (Value, error) {
	if file == "" {
		return inline, nil
	}
	if inline != "" {
		return "", fmt.Errorf("%[1]s and %[1]s_file are both set; keep one", key)
	}
	content, err := ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s_file: %w", key, err)
	}
	value := strings.TrimSpace(string(content))
	if value == "" {
		return "", fmt.Errorf("%s_file: %s is empty", key, file)
	}
	return Value(value), nil
}

// ReadFile returns a file that holds a credential or a certificate as UTF-8, however it was saved.
func ReadFile(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text.Decode(bytes.NewReader(content)))
}
