package format

import "strings"

// reindenter moves the lines of a string from one indentation to another. The zero one leaves them be.
type reindenter struct{ from, to string }

// newReindenter is for the string that starts with head. Only one whose closing
// quotes start their line can move: their indentation is no part of the value.
func newReindenter(head *word, to string) reindenter {
	tail := head
	for tail.Opens {
		tail = tail.closer
	}
	n := strings.LastIndexByte(tail.Text, '\n')
	if n < 0 {
		return reindenter{}
	}
	from := tail.Text[n+1 : len(tail.Text)-len(`"""`)]
	if strings.Trim(from, " \t") != "" {
		return reindenter{}
	}
	return reindenter{from, to}
}

func (r reindenter) apply(part string) string {
	if r.to == "" {
		return part
	}
	lines := strings.Split(part, "\n")
	for i := 1; i < len(lines); i++ {
		// The parser allows only a blank line to lack the indentation.
		if rest, indented := strings.CutPrefix(lines[i], r.from); indented && rest != "" {
			lines[i] = r.to + rest
		} else {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}
