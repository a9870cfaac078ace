package gate

import (
	"regexp"
	"strings"
)

// generated stands for the parts of a name that differ from run to run.
const generated = "<generated>"

var (
	uuidOrDate = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|20\d\d-\d\d-\d\d(?:[-t.]\d\d)*`)
	namePart   = regexp.MustCompile(`[A-Za-z0-9]+`)
	// Kubernetes generates names from consonants and digits.
	generatedWhole  = regexp.MustCompile(`^(?:[bcdfghjklmnpqrstvwxz0-9]{5,}|\d{3,}|[0-9a-f]{6,})$`)
	generatedEnd    = regexp.MustCompile(`^([a-z]+)(?:[bcdfghjklmnpqrstvwxz2-9]{5})$|^([A-Za-z]{2,})\d{4,}$`)
	digitThenLetter = regexp.MustCompile(`\d[A-Za-z]`)
	generatedRun    = regexp.MustCompile(generated + `(?:[-.]` + generated + `)+`)
)

// generalise replaces what a test or Kubernetes generated in a name: a random suffix,
// a hash, a uuid, a date or a long number. A short number, as in web-1, is part of the name.
func generalise(name string) string {
	name = uuidOrDate.ReplaceAllString(name, "000")
	name = namePart.ReplaceAllStringFunc(name, func(part string) string {
		const minRandom = 5
		if generatedWhole.MatchString(part) {
			return generated
		}
		if m := generatedEnd.FindStringSubmatch(part); m != nil { // a generateName with no dash
			return m[1] + m[2] + generated
		}
		if len(part) >= minRandom && digitThenLetter.MatchString(part) && !strings.HasPrefix(part, "k8s") {
			return generated
		}
		return part
	})
	return generatedRun.ReplaceAllString(name, generated)
}
