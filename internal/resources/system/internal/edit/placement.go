package edit

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"tend/internal/resources/internal/textedit"
)

// placement says where new lines go.
type placement struct {
	InsertAfter  string `tend:"insert_after" doc:"A regular expression. New text goes after the last line that it matches, or at the end if none does."`
	InsertBefore string `tend:"insert_before" doc:"A regular expression. New text goes before the first line that it matches, or at the end if none does; \"^\" is the top of the file."`
}

func (p *placement) validate(f *textedit.Faults) {
	validatePattern(f, "insert_after", p.InsertAfter)
	validatePattern(f, "insert_before", p.InsertBefore)
	f.Refuse(p.InsertAfter != "" && p.InsertBefore != "", "insert_before", "cannot be set together with insert_after")
}

func (p *placement) place(lines []string) int {
	if p.InsertBefore != "" {
		if found := matching(regexp.MustCompile(p.InsertBefore), lines); len(found) > 0 {
			return textedit.Enclosing(lines, found[0]).From
		}
	}
	if p.InsertAfter != "" {
		if found := matching(regexp.MustCompile(p.InsertAfter), lines); len(found) > 0 {
			return textedit.Enclosing(lines, found[len(found)-1]).To
		}
	}
	return len(lines)
}

func matching(pattern *regexp.Regexp, lines []string) (found []int) {
	for i, text := range lines {
		if pattern.MatchString(text) {
			found = append(found, i)
		}
	}
	return found
}

func validatePattern(f *textedit.Faults, field, pattern string) {
	_, err := regexp.Compile(pattern)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		f.Refuse(true, field, "is not a regular expression: "+fault.Code.String())
	}
}
