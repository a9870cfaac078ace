package audit

const maxCacheBytes = 1 << 20

// cache remembers the results of work that a loop repeats, by a hash of its input. It is emptied when it is full.
type cache struct {
	results map[uint64]string
	bytes   int
}

// get returns the result for a hash. compute's result must share no memory with the input.
func (c *cache) get(hash uint64, compute func() string) string {
	result, ok := c.results[hash]
	if ok {
		return result
	}
	const entryBytes = 48
	result = compute()
	size := len(result) + entryBytes
	if c.results == nil || c.bytes+size > maxCacheBytes {
		c.results, c.bytes = map[uint64]string{}, 0
	}
	c.bytes += size
	c.results[hash] = result
	return result
}
