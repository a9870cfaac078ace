package bundle

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/yaml"
)

// maxYAMLObject bounds one object, without the parts that are not used. The API server takes none larger.
const maxYAMLObject = 3 << 20

// yamlLine is what a line of a manifest can start with.
var yamlLine = regexp.MustCompile(`\A(?:[-#\s']|\.\.\.|\[\]|[\w./-]+:(?:\s|$))`)

// yamlObjects cuts YAML documents and lists into their objects by their
// indentation. A parser would need the whole of a list in memory, many times over.
type yamlObjects struct {
	// add takes an object as JSON.
	add    func([]byte)
	object []byte
	// listAt is the indent of the current list's dashes, and skipAt that of a key whose value is left out. Each is -1 if there is none.
	listAt, skipAt int
	failed         error
}

// readYAML passes on the Pods, Events and CustomResourceDefinitions. One that is broken costs only itself.
// It ends at a line that cannot be part of a manifest, and returns that.
func readYAML(in *bufio.Reader, add func(json []byte)) (taken []byte, err error) {
	y := yamlObjects{add: add, listAt: -1, skipAt: -1}
	var line []byte
	for {
		piece, err := in.ReadSlice('\n')
		if len(line) <= maxYAMLObject {
			line = append(line, piece...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > 0 && line[0] != ' ' && !yamlLine.Match(line) {
			y.flush()
			return line, y.failed
		}
		y.push(line)
		if line = line[:0]; err != nil {
			y.flush()
			return nil, cmp.Or(ignoreEOF(err), y.failed)
		}
	}
}

func (y *yamlObjects) push(line []byte) {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	content = bytes.TrimSpace(content)
	isItem := bytes.HasPrefix(content, []byte("- "))
	switch {
	case len(content) == 0 && len(y.object) > 0 && y.skipAt < 0: // it may be part of a text
	case len(content) == 0, content[0] == '#' && (indent == 0 || len(y.object) == 0):
		return
	case indent == 0 && (bytes.HasPrefix(content, []byte("---")) || string(content) == "items:"):
		y.flush()
		y.listAt = -1
		return
	case isItem && (indent == y.listAt || len(y.object) == 0):
		y.flush()
		y.listAt, line[indent] = indent, ' '
		indent, content = indent+2, content[2:]
	case indent <= y.listAt:
		y.flush()
		y.listAt = -1
	case y.skipAt >= 0 && (indent > y.skipAt || indent == y.skipAt && isItem):
		return
	}
	if y.skipAt = -1; isUnused(content) {
		y.skipAt = indent
	}
	if len(y.object) <= maxYAMLObject {
		y.object = append(append(y.object, bytes.TrimRight(line, " \t\r\n")...), '\n')
	}
}

// isUnused reports whether a line opens one of the large values that nothing here reads.
func isUnused(line []byte) bool {
	switch string(line) {
	case "managedFields:", "annotations:", "initContainers:", "env:", "args:", "command:", "volumes:", "volumeMounts:", "conditions:", "versions:", "validation:", "data:":
		return true
	}
	return false
}

func (y *yamlObjects) flush() {
	object := y.object
	y.object, y.skipAt = y.object[:0], -1
	wanted := []string{"involvedObject:", "regarding:", "containerStatuses:", " plural:", "kind: Pod\n"}
	if !slices.ContainsFunc(wanted, func(key string) bool { return bytes.Contains(object, []byte(key)) }) {
		return
	}
	if len(object) > maxYAMLObject {
		y.failed = fmt.Errorf("an object in it is larger than %d MiB", maxYAMLObject>>20)
		return
	}
	converted, err := yaml.YAMLToJSON(object)
	if err != nil {
		y.failed = errors.New("an object in it is not valid YAML") // the parser's error may quote a secret
		return
	}
	y.add(converted)
}
