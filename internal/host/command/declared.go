package command

import (
	"path"
	"slices"
	"strings"

	"tend/resource"
)

// Validate gives the resource.FieldError of a command field that could never run.
func Validate(field string, c resource.Command) error {
	switch {
	case hasNUL(c.Script) || slices.ContainsFunc(c.Argv, hasNUL):
		return resource.Invalid(field, "must not hold a NUL byte")
	case len(c.Argv) > 0 && c.Argv[0] == "":
		return resource.Invalid(field, "its first item must name a program")
	}
	return nil
}

// ValidateEnv is like Validate, for the field env.
func ValidateEnv(env map[string]string) error {
	for name, value := range env {
		if !IsVariableName(name) || hasNUL(value) {
			return resource.Invalid("env", `a name must not be empty or hold "=", and no name or value may hold a NUL byte`)
		}
	}
	return nil
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }

// Needs lists what must be there before the command can start, as far as the spec tells.
func (s Spec) Needs() []resource.Claim {
	var needs []resource.Claim
	if argv := s.Command.Argv; len(argv) > 0 && path.IsAbs(argv[0]) {
		needs = append(needs, resource.Path(path.Clean(argv[0])))
	}
	if s.Dir != "" {
		needs = append(needs, resource.Path(s.Dir))
	}
	if s.User != "" {
		needs = append(needs, resource.User(s.User))
	}
	return needs
}
