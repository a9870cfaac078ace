// Package yamlfile decodes the YAML that people write, for settings and rules
// alike. It gives nodes rather than structs, so that each mistake can be
// reported with its line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/text"
)

var (
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
	// pastedIndent is indentation copied from a web page, with non-breaking spaces.
	pastedIndent = regexp.MustCompile(`(?m)^ *\x{a0}[ \x{a0}]*`)
)

// Read returns a file of at most maxMiB as UTF-8, however it was saved.
func Read(path string, maxMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(text.Decode(file), int64(maxMiB)<<20+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxMiB<<20 {
		return nil, fmt.Errorf("%s is larger than %d MiB; is it the right file?", path, maxMiB)
	}
	return pastedIndent.ReplaceAllFunc(content, PlainSpaces), nil
}

// PlainSpaces replaces non-breaking spaces by plain ones.
func PlainSpaces(content []byte) []byte {
	return bytes.ReplaceAll(content, []byte("\u00a0"), []byte(" "))
}

// Parse returns the documents that are not empty. Its error is a Problem in the file of that name.
func Parse(name string, content []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, explainSyntax(name, content, err)
		case !IsNull(document.Content[0]):
			documents = append(documents, document.Content[0])
		}
	}
}

func explainSyntax(name string, content []byte, err error) error {
	at, cause := Origin{Name: name}, err.Error()
	if parts := syntaxError.FindStringSubmatch(cause); parts != nil {
		at.Line, _ = strconv.Atoi(parts[1]) // no line gives 0
		cause = parts[2]
	}
	remedy := "check the indentation and quotes here and just above, and start any line that is not a setting with #"
	switch tab := tabIndent.FindIndex(content); {
	case strings.Contains(cause, "anchor"):
		// The anchor's name is not repeated: it may be a password that starts with *.
		cause, remedy = "an alias has no anchor", "put a value that starts with * in quotes"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control characters"):
		remedy = "save the file as plain text in UTF-8"
	case tab != nil:
		at.Line = 1 + bytes.Count(content[:tab[0]], []byte("\n"))
		cause, remedy = "a tab indents this line", "indent with spaces, not tabs"
	case strings.Contains(cause, "alphabetic or numeric"):
		at.Line = max(at.Line, 1)
		remedy = "put a value that starts with * or & in quotes"
	default:
		at.Line = max(at.Line, 1) // the parser leaves the first line unnamed
	}
	return Problem{at, fmt.Errorf("not valid YAML: %s; %s", cause, remedy)}
}
