package source

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestPhraseFinderAgreesWithAPlainSearch(t *testing.T) {
	phrases := [][]string{{"reconcileID"}, {"econcil", "amespace"}, {"kopf."}, {"x", "y"}}
	pieces := []string{"reconcileID", "reconcile", "econci", "namespace", "kopf", ".", " ", "ab", "abc", "0123456789 0123456789", "x", "y"}
	finder, rng, found := newPhraseFinder(phrases), rand.New(rand.NewPCG(1, 2)), 0
	const lines = 20_000
	for range lines {
		var line strings.Builder
		for range rng.IntN(7) {
			line.WriteString(pieces[rng.IntN(len(pieces))])
		}
		want := slices.ContainsFunc(phrases, func(phrase []string) bool { return containsAll(line.String(), phrase) })
		if got := finder.isIn(line.String()); got != want {
			t.Fatalf("%q: got %t", line.String(), got)
		}
		if want {
			found++
		}
	}
	if found < lines/10 || found > lines*9/10 {
		t.Errorf("%d of %d lines held a phrase, which tests too little", found, lines)
	}
}
