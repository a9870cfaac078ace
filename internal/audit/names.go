package audit

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Stem returns an object's name less what was generated for it: a random
// suffix, a hash, a UUID or a schedule's number. A pod's is its workload's name.
// A StatefulSet's pod keeps its ordinal, since it comes back under the same name.
func Stem(o model.Object) string {
	name := o.Name
	for parts := 0; ; parts++ {
		at := strings.LastIndexByte(name, '-')
		if at <= 0 {
			return name
		}
		part := name[at+1:]
		hasDigit := strings.ContainsAny(part, "0123456789")
		// Kubernetes' random suffixes have no vowels. Neither have some words, so
		// a short part without digits is taken for a suffix only at the very end.
		noVowels := len(part) >= 5 && strings.Trim(part, "bcdfghjklmnpqrstvwxz0123456789") == ""
		isRandom := noVowels && (hasDigit || parts == 0 || len(part) >= 8)
		// The inner groups of a UUID have four characters.
		hashLength := len(part) >= 6 || (len(part) == 4 && parts > 0)
		isHex := hasDigit && hashLength && strings.Trim(part, "0123456789abcdef") == ""
		if !isRandom && !isHex {
			return name
		}
		name = name[:at]
	}
}
