package firewall

import (
	"fmt"
	"strconv"
	"strings"

	"tend/internal/host/command"
)

// longestQuote keeps a rule with a long list from filling the log.
const longestQuote = 300

// refusal holds nft's own words, which quote the rules.
type refusal struct{ result command.Result }

// Error gives only nft's first complaint, since the others mostly follow from it.
func (r *refusal) Error() string {
	complaints := strings.Split("\n"+strings.TrimSpace(r.result.Stderr), "\n/dev/stdin:")[1:]
	if len(complaints) == 0 {
		return "nft: " + r.result.Err().Error()
	}
	place, words, _ := strings.Cut(complaints[0], " ")
	line, _, _ := strings.Cut(place, ":")
	lines := strings.Split(words, "\n")
	// The first line of a script is tend's own, and the rules begin on the second.
	switch number, _ := strconv.Atoi(line); {
	case number > 1:
		lines[0] = fmt.Sprintf("line %d: %s", number-1, lines[0])
	case strings.Contains(lines[0], "syntax error"):
		return "nft takes the table's name for one of its keywords: set the field `table` to another"
	default:
		lines = lines[:1]
	}
	for i, line := range lines {
		if len(line) > longestQuote {
			lines[i] = strings.ToValidUTF8(line[:longestQuote], "") + "…"
		}
	}
	return "nft: " + strings.Join(lines, "\n")
}
