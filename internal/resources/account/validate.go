package account

import (
	"errors"
	"math"
	"strings"
	"unicode"

	"tend/resource"
)

// maxNameLength is the limit of the login records, which useradd and groupadd enforce.
const maxNameLength = 32

// faults collects what is wrong with a spec.
type faults []error

func (f *faults) refuse(wrong bool, field, message string) {
	if wrong {
		*f = append(*f, resource.Invalid(field, "%s", message))
	}
}

func (f faults) err() error { return errors.Join(f...) }

// names checks names of accounts. The empty field is the resource's own name.
func (f *faults) names(field string, names ...string) {
	subject := ""
	if field == "" {
		subject = "the name "
	}
	for _, name := range names {
		if fault := nameFault(name); fault != "" {
			f.refuse(true, field, subject+fault)
			return
		}
		f.refuse(field == "" && len(name) > maxNameLength, field, "the name is limited to 32 bytes")
	}
}

func nameFault(name string) string {
	switch {
	case strings.Trim(name, ".") == "":
		return "must not be empty, or only dots"
	case strings.ContainsAny(name[:1], "-+~#"):
		return "must not begin with -, +, ~ or #"
	case strings.ContainsAny(name, ":,/") || strings.ContainsFunc(name, unicode.IsSpace) || hasControl(name):
		return "must not hold a colon, comma, slash, space or control character"
	case strings.Trim(name, "0123456789") == "":
		return "must not be only digits, which would be read as an id"
	}
	return ""
}

func (f *faults) id(field string, id *int) {
	f.refuse(id != nil && (*id < 0 || int64(*id) >= math.MaxUint32), field, "must be between 0 and 4294967294")
}

// column checks text that becomes one column of /etc/passwd.
func (f *faults) column(field string, text *string) {
	f.refuse(text != nil && (strings.Contains(*text, ":") || hasControl(*text)), field, "must not hold a colon, line end or other control character")
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
