package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean gives a hint that names the candidate closest to word, or "" if none is close.
func DidYouMean(word string, candidates []string) string {
	const longestWord = 512
	if len(word) > longestWord {
		return ""
	}
	best, bestDistance := "", min(max(len(word)/3, 1), 3)+1
	for _, candidate := range candidates {
		if candidate == word || len(candidate) > len(word)+3 || len(candidate) < len(word)-3 {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance == 2 && sameLetters(word, candidate) {
			distance = 1
		}
		if distance < len(word) && (distance < bestDistance || distance == bestDistance && best != "" && candidate < best) {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// sameLetters spots swapped letters: one slip of the fingers, but two edits.
func sameLetters(a, b string) bool {
	x, y := []byte(a), []byte(b)
	slices.Sort(x)
	slices.Sort(y)
	return slices.Equal(x, y)
}
