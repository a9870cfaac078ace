package engine

import "github.com/loopwatch/loopwatch/internal/mask"

// cleaner masks log text, and interns the short texts that need no masking. Kinds, namespaces
// and controllers recur in every object, so each is checked once and held in memory once.
type cleaner struct {
	*mask.Masker
	interned map[string]string
}

// Clean is that of the Masker.
func (c *cleaner) Clean(text string, limit int) string {
	const maxInterned, maxLength = 4096, 63
	if len(text) > min(limit, maxLength) {
		return c.Masker.Clean(text, limit)
	}
	if known, ok := c.interned[text]; ok {
		return known
	}
	clean := c.Masker.Clean(text, limit)
	if clean == text {
		if c.interned == nil || len(c.interned) >= maxInterned {
			c.interned = map[string]string{}
		}
		c.interned[clean] = clean
	}
	return clean
}
