package value

import (
	"slices"
	"strconv"
	"strings"
)

// shortestScrubbed keeps a secret such as "1" from garbling every message, and so giving itself away.
const shortestScrubbed = 4

// SecretTexts lists what to take out of a text that may quote the secrets in some values: each line, plain and escaped, the longest first.
func SecretTexts(values ...Value) []string {
	var texts []string
	for _, v := range values {
		texts = v.appendSecrets(texts)
	}
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return texts
}

func (v Value) appendSecrets(texts []string) []string {
	if !v.IsSecret() {
		return texts
	}
	for _, item := range v.Items() {
		texts = item.appendSecrets(texts)
	}
	for _, entry := range v.Entries() {
		texts = entry.Value.appendSecrets(texts)
	}
	text, _ := v.Text()
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortestScrubbed {
			quoted := strconv.Quote(line)
			texts = append(texts, line, quoted[1:len(quoted)-1])
		}
	}
	return texts
}
