package text

import (
	"fmt"
	"strings"
)

// Closest returns the candidate that word most likely misspells, or "".
func Closest(word string, candidates []string) string {
	bare := strings.NewReplacer("_", "", "-", "", ".", "")
	word = strings.ToLower(bare.Replace(word))
	best, bestDistance := "", min(len(word)/3, 2)+1
	for _, candidate := range candidates {
		if d := editDistance(word, strings.ToLower(bare.Replace(candidate))); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Suggest names the choice that word most likely misspells, or else all of them.
func Suggest(word string, choices []string) string {
	if closest := Closest(word, choices); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "use one of: " + strings.Join(choices, ", ")
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-2][j-2])
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}
