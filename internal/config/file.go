package config

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

const maxFileMiB = 1

// readFile returns the file's one document, or nil if it holds no settings.
func readFile(path string) (*yaml.Node, error) {
	content, err := yamlfile.Read(path, maxFileMiB)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	mistake := func(document *yaml.Node, what string) error {
		return yamlfile.Problem{At: yamlfile.Origin{Name: path, Line: document.Line}, Err: errors.New(what)}
	}
	switch documents, err := yamlfile.Parse(path, yamlfile.PlainSpaces(content)); {
	case err != nil, len(documents) == 0:
		return nil, err
	case documents[0].Kind != yaml.MappingNode:
		return nil, mistake(documents[0], `expected settings, each written as "key: value"; start any other line with #`)
	case len(documents) > 1:
		return nil, mistake(documents[1], `a second YAML document starts here; remove the "---" above it`)
	default:
		return documents[0], nil
	}
}
