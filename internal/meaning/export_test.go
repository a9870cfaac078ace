package meaning

const MaxCachedLines, MaxTemplateBytes = maxCachedLines, maxTemplateBytes + maxCachedLineBytes + templateBytes

func (r *Reader) DisableCache() { r.cache = nil }

// CacheSize returns the lines that the cache knows, those that it serves, and the size of its templates.
func (r *Reader) CacheSize() (lines, served, templateBytes int) {
	for _, line := range r.cache.lines {
		if line.state == confirmed {
			served++
		}
	}
	return len(r.cache.lines), served, r.cache.templateBytes
}
