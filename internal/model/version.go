package model

import (
	"strings"
	"time"
)

// Version says which build of an operator runs. Each is the image of its container
// or, where the shipper gives none, the version that it logs when it starts.
type Version struct {
	Image string `json:"image"`
	// Previous is the one that Image replaced, at the time Since. An alert has
	// them only if its episode began soon after that.
	Previous string    `json:"previous,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	// Next is, for an alert, the one that replaced Image as the episode ended.
	Next string `json:"next,omitempty"`
}

// Note says in a sentence or two that an alert's episode began or ended with a
// change of version. It is empty if it did neither, or if v is nil.
func (v *Version) Note() string { return DescribeVersion(v, "the operator") }

// DescribeVersion is Note with other words for whose version it is.
func DescribeVersion(v *Version, operator string) string {
	if v == nil {
		return ""
	}
	var sentences []string
	if v.Previous != "" {
		sentences = append(sentences, "It began soon after "+operator+" changed "+describeChange(v.Previous, v.Image)+".")
	}
	if v.Next != "" {
		sentences = append(sentences, "It ended when "+operator+" changed "+describeChange(v.Image, v.Next)+".")
	}
	return strings.Join(sentences, " ")
}

// describeChange names two images by their tags alone, where nothing else differs.
func describeChange(from, to string) string {
	fromName, fromTag := splitImage(from)
	if toName, toTag := splitImage(to); fromName == toName && fromTag != "" && toTag != "" && fromTag != toTag {
		from, to = fromTag, toTag
	}
	return "from " + from + " to " + to
}

// splitImage returns an image's name, and its tag or else the start of its digest.
func splitImage(image string) (name, tag string) {
	const shortDigest = len("sha256:") + 12
	name, digest, _ := strings.Cut(image, "@")
	if at := strings.LastIndexByte(name, ':'); at > strings.LastIndexByte(name, '/') {
		return name[:at], name[at+1:]
	}
	return name, digest[:min(len(digest), shortDigest)]
}
