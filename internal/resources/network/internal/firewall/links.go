package firewall

import (
	"slices"
	"strings"

	"tend/internal/host/netlink/rtnl"
)

// boundLinks gives the links that rules in nft's syntax are bound to. nft turns the name after
// iif, oif or device into the link's number, so the link must exist when the rules are
// loaded, and they no longer match once it has been made anew. iifname and oifname do neither.
func boundLinks(content string) []string {
	var words []string
	for t := range tokens(content) {
		words = append(words, t.text)
	}
	// named holds the items of each $variable and @set.
	named, set := map[string][]string{}, ""
	var operands []string
	for i, word := range words {
		switch rest := words[i+1:]; {
		case len(rest) == 0:
		case word == "set" || word == "map":
			set = "@" + rest[0]
		case word == "elements":
			named[set] = operand(rest)
		case word == "define":
			named["$"+rest[0]] = operand(rest[1:])
		case word == "iif" || word == "oif" || word == "device" || word == "devices":
			operands = append(operands, operand(rest)...)
		}
	}
	return linkNames(operands, named)
}

// operand gives the value that follows a keyword, or the first word of each item if that is a set or a map.
func operand(words []string) (items []string) {
	inSet, startsItem, sigil := false, true, ""
	for _, word := range words {
		switch {
		case word == "}":
			return items
		case word == "{":
			inSet = true
		case word == ",":
			startsItem = true
		case word == "$" || word == "@":
			sigil = word
		case slices.Contains([]string{"\n", "\\", "!", "=", "eq", "ne", "vmap", "map"}, word):
		case !inSet:
			return []string{sigil + word}
		default:
			if startsItem {
				items = append(items, sigil+word)
			}
			startsItem, sigil = false, ""
		}
	}
	return items
}

// linkNames follows each variable and set once, and keeps what may be the name of a link.
func linkNames(operands []string, named map[string][]string) (names []string) {
	for i := 0; i < len(operands); i++ {
		operands = append(operands, named[operands[i]]...)
		delete(named, operands[i])
		// Loopback is always there, with one number. The other words follow iif and oif in a fib expression.
		name := strings.Trim(operands[i], `"`)
		other := slices.Contains([]string{"lo", "oif", "oifname", "type", "missing", "exists"}, name)
		if !other && rtnl.CheckLinkName(name) == nil && isLetter(name[0]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
