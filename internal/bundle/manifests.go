package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/jsonlist"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxEventBytes is how much of the Events is sorted at a time.
	maxEventBytes = 16 << 20
	// maxPods bounds the pods whose status is kept. It is the most that a cluster supports.
	maxPods = 150_000
)

// manifests is what has been learnt from Kubernetes objects.
type manifests struct {
	pods  map[[2]string]Pod
	kinds Kinds
	// events has the Events that are not spooled yet, by their id. Two APIs list each.
	events     map[string]sortedEvent
	eventBytes int
	// latest is the latest time in any of them.
	latest      time.Time
	tooManyPods bool
}

// object is the fields of a Pod, an Event or a CustomResourceDefinition that are
// used. Dumps from before 2020 spell them with capitals, which package json allows.
type object struct {
	Kind string `json:"kind"`
	// Those dumps also have the metadata among the other fields.
	metadata
	Metadata *metadata `json:"metadata"`
	event
	Spec struct {
		Group      string   `json:"group"`
		Names      crdNames `json:"names"`
		Containers []struct {
			Name  string `json:"name"`
			Image string `json:"image"`
		} `json:"containers"`
	} `json:"spec"`
	Status podStatus `json:"status"`
}

type metadata struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	UID       string `json:"uid,omitempty"`
	Created   string `json:"creationTimestamp,omitempty"`
}

// addManifests reads objects as JSON or YAML, and returns the text that follows the last.
func (c *collector) addManifests(in *content) (_ *content, err error) {
	// A pasted session has a prompt before each command's output.
	const maxCommands = 16
	for i := 0; i < maxCommands && isManifest(in.head); i++ {
		isJSON := jsonManifest.MatchString(in.head)
		_, _ = in.Discard(len(prompt.FindString(in.head))) // it is in the buffer
		var taken []byte
		var failed error
		if isJSON {
			taken, failed = c.addJSON(in)
		} else {
			taken, failed = readYAML(in.Reader, func(item []byte) { c.addObject(item) })
		}
		if err = cmp.Or(err, failed); len(taken) == 0 {
			return &content{}, err
		}
		in = new(sniffer).text(io.MultiReader(bytes.NewReader(taken), in))
	}
	return in, err
}

// addJSON reads up to the first text or value that is no object of Kubernetes', and returns what it has taken of that.
func (c *collector) addJSON(in io.Reader) (taken []byte, err error) {
	for items := jsonlist.NewReader(in); ; {
		item, err := items.Next()
		var syntax *json.SyntaxError
		switch {
		case errors.As(err, &syntax) && !items.InValue(), err == nil && !c.addObject(item) && !items.InValue():
			taken, err = io.ReadAll(items.Unread())
			return slices.Concat(item, taken), err
		case err != nil:
			return nil, ignoreEOF(err)
		}
	}
}

// addObject learns from one object's JSON, and reports whether it was an object.
func (c *collector) addObject(item []byte) bool {
	var o object
	_ = json.Unmarshal(item, &o) // other kinds have fields of the same names and other types
	if o.Metadata != nil {
		o.metadata = *o.Metadata
	}
	switch m := &c.manifests; {
	case cmp.Or(o.InvolvedObject, o.Regarding) != reference{}:
		c.addEvent(&o)
	case o.Spec.Names.Kind != "" && o.Spec.Group != "":
		m.kinds.add(o.Spec.Group, o.Spec.Names)
	case o.Kind == "Pod" || o.Status.Containers != nil:
		c.addPod(&o)
	}
	return o.Metadata != nil || o.UID != ""
}

func (c *collector) addPod(o *object) {
	m, pod := &c.manifests, newPod(o)
	c.root.isBundle = true
	m.noteTime(pod.latest())
	key := [2]string{pod.Namespace, pod.Name}
	switch known, ok := m.pods[key]; {
	case ok && !pod.latest().After(known.latest()):
	case ok || len(m.pods) < maxPods:
		if m.pods == nil {
			m.pods = map[[2]string]Pod{}
		}
		m.pods[key] = pod
	case !m.tooManyPods:
		m.tooManyPods = true
		c.Gaps = append(c.Gaps, fmt.Errorf("%s has more than %s pods, and the status of the others was not read", c.root.name, text.Number(maxPods)))
	}
}

func (m *manifests) noteTime(at time.Time) {
	if at.After(m.latest) {
		m.latest = at
	}
}
