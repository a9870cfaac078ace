package audit

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// A body is flattened section by section, where a section is a member of spec,
// status, metadata and the like. From one write of an object to the next, most
// sections are the same bytes, and are then taken from a cache.
const (
	// maxBodyBytes bounds a Body's encoded fields. The sections beyond it are compared as one value.
	maxBodyBytes = 12 << 10
	// maxSectionBytes is the size of JSON at which a section is compared as one value, and not parsed.
	maxSectionBytes = 128 << 10
	// maxSectionFields is how many of a section's fields are named. The others are compared as one value.
	maxSectionFields = 160
	// maxPatchPaths is how many of the fields that a patch sets are kept.
	maxPatchPaths = 8
)

// bodyReader reduces the bodies of a request.
type bodyReader struct {
	// cache holds encoded sections by a hash of their resource, path and JSON.
	cache cache

	// resource is that of the body being read. encoded is its fields so far, and
	// overflow a hash of the sections for which there was no room.
	resource string
	encoded  []byte
	overflow uint64
}

// read fills in what the bodies of r show. It prefers the reply, which is the object as it was stored.
func (b *bodyReader) read(e *Event, r *request) {
	object := r.reply
	kind := stringOf(member(object, "kind"))
	if kind == "" || kind == "Status" || !e.Succeeded() {
		object, kind = r.body, stringOf(member(r.body, "kind"))
	}
	if object == "" {
		return
	}
	stored := object == r.reply
	// Other bodies are of other kinds, such as a Scale, a list or DeleteOptions.
	isDeleteOptions := e.Verb == Delete && !stored
	if (e.Subresource == "" || e.Subresource == "status") && e.Verb != DeleteCollection && !isDeleteOptions {
		e.Object.Kind = clean(kind)
	}
	metadata := member(object, "metadata")
	readMetadata(e, metadata, stored)
	if !e.Succeeded() || e.DryRun || e.Verb == Delete || e.Verb == DeleteCollection {
		return
	}

	b.resource = e.Object.Resource
	switch {
	case e.Routine() && e.Object.Resource == "deployments":
		// Operators often erase the revision annotation, which the Deployment's controller then puts back.
		b.begin()
		b.section("metadata", "annotations", member(metadata, "annotations"))
		e.Body = b.end(true)
	case e.Routine():
	case e.Subresource == "scale" && !strings.HasPrefix(object, "["):
		b.begin()
		// A Scale leaves out replicas of zero.
		b.section("spec", "replicas", cmp.Or(member(object, "spec", "replicas"), "0"))
		e.Body = b.end(true)
	case e.Subresource == "" || e.Subresource == "status" || e.Subresource == "scale":
		// A patch that has a kind is an apply. That lists all its fields, changed or not, so its paths say nothing.
		if stored && e.Verb == Patch && e.Subresource == "" && member(r.body, "kind") == "" {
			e.PatchPaths = b.paths(r.body)
		}
		e.Body = b.flatten(e, object, !stored && e.Verb == Patch)
	}
}

func readMetadata(e *Event, metadata string, stored bool) {
	for key, value := range members(metadata) {
		switch {
		case key == "name" && e.Object.Name == "" && e.Succeeded():
			e.Object.Name = clean(stringOf(value))
		case key == "generateName":
			e.GenerateName = clean(stringOf(value))
		case key == "resourceVersion" && stored:
			e.Version = versionOf(stringOf(value))
		case key == "ownerReferences":
			e.Owner = ownerOf(value)
		}
	}
}

// ownerOf returns the controller among an object's owners, or else the first.
func ownerOf(references string) (owner model.Object) {
	gjson.Parse(references).ForEach(func(_, reference gjson.Result) bool {
		var this model.Object
		isController := false
		for key, value := range members(reference.Raw) {
			switch key {
			case "kind":
				this.Kind = clean(stringOf(value))
			case "name":
				this.Name = clean(stringOf(value))
			case "apiVersion":
				if group, _, ok := strings.Cut(stringOf(value), "/"); ok {
					this.Group = clean(group)
				}
			case "controller":
				isController = value == "true"
			}
		}
		if isController || owner.Name == "" {
			owner = this
		}
		return !isController
	})
	return owner
}

// paths returns the first few fields that a patch sets.
func (b *bodyReader) paths(patch string) (paths []string) {
	for _, field := range b.flatten(&Event{}, patch, true).Fields() {
		if len(paths) < maxPatchPaths && !objdiff.Secret("", field.Path) {
			paths = append(paths, field.Path)
		}
	}
	return paths
}

// flatten reduces the part of an object, or of a patch, that the write can change.
func (b *bodyReader) flatten(e *Event, object string, partial bool) Body {
	b.begin()
	if strings.HasPrefix(object, "[") {
		b.jsonPatch(object)
		return b.end(partial)
	}
	// A custom resource may have no status subresource, so that any write can change its status.
	custom := strings.Contains(e.Object.Group, ".") && !strings.HasSuffix(e.Object.Group, ".k8s.io")
	for top, value := range members(object) {
		switch {
		case top == "kind" || top == "apiVersion" || top == "@type":
		case e.Subresource == "status" && top != "status": // a write to the status changes nothing else
		case e.Subresource != "status" && top == "status" && !custom: // and no other write changes it
		case !strings.HasPrefix(value, "{") || isSecret(value):
			b.section(top, "", value)
		default:
			for key, value := range members(value) {
				if top != "metadata" || slices.Contains([]string{"labels", "annotations", "finalizers", "ownerReferences"}, key) {
					b.section(top, key, value)
				}
			}
		}
	}
	return b.end(partial)
}

// isSecret reports whether value is itself a Secret, which objdiff can tell only if it sees it whole.
func isSecret(value string) bool {
	return strings.Contains(value, `"Secret"`) && stringOf(member(value, "kind")) == "Secret"
}

// jsonPatch adds each operation's path. Its value is only hashed, since a pointer does not say what a list's item is.
func (b *bodyReader) jsonPatch(patch string) {
	gjson.Parse(patch).ForEach(func(_, operation gjson.Result) bool {
		path := pathOfPointer(stringOf(member(operation.Raw, "path")))
		if stringOf(member(operation.Raw, "op")) != "test" && path != "" && path != "metadata.resourceVersion" {
			field := objdiff.Field{Path: path}
			switch value := gjson.Parse(member(operation.Raw, "value")); {
			case value.Type == gjson.JSON, value.Exists() && strings.Contains(path, "["):
				field.Hash = xxhash.Sum64String(value.Raw)
			case value.Exists():
				field.Value = objdiff.Scalar(value.Value())
			}
			b.encoded = appendFields(b.encoded, b.resource, []objdiff.Field{field})
		}
		return len(b.encoded) < maxBodyBytes
	})
}

func (b *bodyReader) begin() {
	b.encoded, b.overflow = b.encoded[:0], 0
}

func (b *bodyReader) end(partial bool) Body {
	if b.overflow != 0 {
		b.encoded = appendFields(b.encoded, b.resource, []objdiff.Field{opaque(OtherFields, b.overflow)})
	}
	return Body{Logged: true, Partial: partial, Encoded: string(b.encoded)}
}

// section adds the fields of top.key, or of top if there is no key.
func (b *bodyReader) section(top, key, value string) {
	if value == "" || strings.HasPrefix(key, "$") { // a directive of a strategic merge patch
		return
	}
	place := (xxhash.Sum64String(b.resource)*31 + xxhash.Sum64String(top)) * 31
	sum := (xxhash.Sum64String(value) ^ place) + xxhash.Sum64String(key)
	if b.overflow != 0 {
		b.overflow += sum
		return
	}
	encoded := b.cache.get(sum, func() string { return string(appendFields(nil, b.resource, sectionFields(top, key, value))) })
	if len(b.encoded)+len(encoded) > maxBodyBytes {
		b.overflow += sum
		return
	}
	b.encoded = append(b.encoded, encoded...)
}

func sectionFields(top, key, value string) []objdiff.Field {
	path := strings.TrimSuffix(top+"."+key, ".")
	var decoded any
	if len(value) > maxSectionBytes || json.Unmarshal([]byte(value), &decoded) != nil {
		return []objdiff.Field{opaque(path, xxhash.Sum64String(value))}
	}
	if key != "" {
		decoded = map[string]any{key: decoded}
	}
	fields := objdiff.Parse(map[string]any{top: decoded}).Flatten()
	if len(fields) <= maxSectionFields {
		return fields
	}
	var rest uint64
	for _, field := range fields[maxSectionFields:] {
		rest += field.Hash ^ xxhash.Sum64String(field.Path)
	}
	return append(fields[:maxSectionFields], opaque(path+"."+OtherFields, rest))
}

// opaque returns a field whose changes can be seen, but not its value.
func opaque(path string, hash uint64) objdiff.Field {
	return objdiff.Field{Path: path, Value: objdiff.Value{Hash: max(hash, 1)}}
}
