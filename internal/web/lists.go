package web

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// pageSize bounds every list on the page.
const pageSize = 50

// listPage is one page of a list.
type listPage[T any] struct {
	Items []T
	// First and Last number the items from 1.
	First, Last, Total int
	// Previous and Next are links, empty at the ends of the list.
	Previous, Next string
}

// paginate cuts out the page that query asks for under key, or the nearest one.
func paginate[T any](items []T, query url.Values, key string) listPage[T] {
	pages := max(1, (len(items)+pageSize-1)/pageSize)
	number, _ := strconv.Atoi(query.Get(key))
	number = min(max(number, 1), pages)
	link := func(to int) string {
		if to < 1 || to > pages {
			return ""
		}
		return encodeQuery(filters(query), []string{key, strconv.Itoa(to)}) + "#" + key
	}
	from, to := (number-1)*pageSize, min(number*pageSize, len(items))
	return listPage[T]{
		Items: items[from:to], First: from + 1, Last: to, Total: len(items),
		Previous: link(number - 1), Next: link(number + 1),
	}
}

// filters returns the parameters that say what a view lists, without those that say which page of it.
func filters(query url.Values) url.Values {
	kept := url.Values{}
	for _, key := range []string{"q", "cluster", "state", "sort"} {
		kept.Set(key, query.Get(key))
	}
	return kept
}

// encodeQuery sets pairs of key and value in query, and returns what is not empty, with its question mark.
func encodeQuery(query url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return "?" + query.Encode()
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}

// filter returns a new slice of the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// matches reports whether each word of search is in one of the texts, in any letter case.
func matches(search string, texts ...string) bool {
	if search == "" {
		return true
	}
	all := strings.ToLower(strings.Join(texts, " "))
	for word := range strings.FieldsSeq(strings.ToLower(search)) {
		if !strings.Contains(all, word) {
			return false
		}
	}
	return true
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
