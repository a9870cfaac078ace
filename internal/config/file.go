package config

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

const maxFileBytes = 1 << 20

var (
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

	tabIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

// readFile returns the file's one document, or nil if it holds no settings.
func readFile(path string) (*yaml.Node, error) {
	content, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	switch documents, err := parseYAML(content); {
	case err != nil:
		return nil, explainSyntax(path, content, err)
	case len(documents) == 0:
		return nil, nil
	case documents[0].Kind != yaml.MappingNode:
		return nil, problem{origin{path, documents[0].Line, 0}, errors.New(`expected settings, each written as "key: value"; start any other line with #`)}
	case len(documents) > 1:
		return nil, problem{origin{path, documents[1].Line, 0}, errors.New(`a second YAML document starts here; remove the "---" above it`)}
	default:
		return documents[0], nil
	}
}

// parseYAML returns the documents that are not empty. Unlike yaml.Unmarshal, it reads to the end.
func parseYAML(content []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case !isNull(document.Content[0]):
			documents = append(documents, document.Content[0])
		}
	}
}

// readText returns a file as UTF-8, with plain spaces for non-breaking ones.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(text.Decode(file), maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB; is it the right file?", path)
	}
	return bytes.ReplaceAll(content, []byte("\u00a0"), []byte(" ")), err
}

func explainSyntax(path string, content []byte, err error) error {
	at, cause := origin{name: path}, err.Error()
	if parts := syntaxError.FindStringSubmatch(cause); parts != nil {
		at.line, _ = strconv.Atoi(parts[1]) // no line gives 0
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
		at.line = 1 + bytes.Count(content[:tab[0]], []byte("\n"))
		cause, remedy = "a tab indents this line", "indent with spaces"
	default:
		at.line = max(at.line, 1) // the parser leaves the first line unnamed
	}
	return problem{at, fmt.Errorf("not valid YAML: %s; %s", cause, remedy)}
}
