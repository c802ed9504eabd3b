// Package signin asks identity providers and directories who someone is, maps groups to roles, and limits guessing.
package signin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tend/internal/api/access"
	"tend/internal/deploy/runs"
	"tend/internal/host/outbound"
)

const mostNameBytes = 256

// Fault says why a sign-in has failed.
type Fault int

// The faults.
const (
	// Unproven is for someone who has not shown who they are.
	Unproven Fault = iota
	// Unmapped is for someone who has, and is given no role.
	Unmapped
	// Outage is for a provider or a directory that does not answer as it should.
	Outage
)

// Error is a failed sign-in. Its text may be shown to anyone, and its Cause is for the log.
type Error struct {
	Fault   Fault
	Message string
	Cause   error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// Person is someone whom a provider or a directory vouches for.
type Person struct {
	access.Grant
	// Subject is the provider's lasting name for them, or their DN.
	Subject string
}

// mapping gives the members of a group some roles.
type mapping struct {
	group   string
	permits []access.Permit
}

// parseMappings takes texts such as "ops=viewer,approver:staging". A group may have = in its name, as a DN does.
func parseMappings(flag string, texts []string) (mappings []mapping, err error) {
	if len(texts) == 0 {
		return nil, fmt.Errorf("nobody could sign in without %s GROUP=ROLE", flag)
	}
	for _, text := range texts {
		cut := strings.LastIndex(text, "=")
		if cut < 1 {
			return nil, fmt.Errorf("%s %q: expected GROUP=ROLE or GROUP=ROLE:ENV", flag, text)
		}
		m := mapping{group: text[:cut]}
		for word := range strings.SplitSeq(text[cut+1:], ",") {
			permit, err := parsePermit(strings.TrimSpace(word))
			if err != nil {
				return nil, fmt.Errorf("%s %q: %w", flag, text, err)
			}
			m.permits = append(m.permits, permit)
		}
		mappings = append(mappings, m)
	}
	return mappings, nil
}

func parsePermit(text string) (access.Permit, error) {
	role, environment, scoped := strings.Cut(text, ":")
	permit := access.Permit{Role: access.Role(role)}
	if !slices.Contains(access.Roles(), permit.Role) {
		return permit, fmt.Errorf("%q is not one of the roles %v", role, access.Roles())
	}
	if !scoped {
		return permit, nil
	}
	permit.Environments = access.Scope{environment}
	return permit, runs.CheckEnvironment(environment)
}

// welcome gives someone the roles of their groups. The flag says where those are looked for.
func welcome(name, subject string, groups []string, flag string, mappings []mapping, same func(a, b string) bool) (Person, error) {
	if !isName(name) {
		return Person{}, &Error{Unmapped, "your account's name cannot go on record; ask an admin", fmt.Errorf("%.300q has the name %.300q", subject, name)}
	}
	var permits []access.Permit
	for _, m := range mappings {
		if slices.ContainsFunc(groups, func(group string) bool { return same(m.group, group) }) {
			permits = append(permits, m.permits...)
		}
	}
	if len(permits) == 0 {
		cause := fmt.Errorf("%s is in the groups %.200q", name, groups[:min(len(groups), 50)])
		if len(groups) == 0 {
			cause = fmt.Errorf("no groups were found for %s; if there are some, see %s", name, flag)
		}
		return Person{}, &Error{Unmapped, name + " is in no group that has a role in tend; ask an admin to add you to one", cause}
	}
	return Person{access.Person(name, permits), subject}, nil
}

func isName(name string) bool {
	return name != "" && len(name) <= mostNameBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

// trusting gives the TLS settings for the CAs in a file, or with no file, the system's. Files are read at each use, so that they can be renewed.
func trusting(flag, file string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file == "" {
		return config, nil
	}
	var err error
	if config.RootCAs, err = outbound.ReadCA(file); err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return config, nil
}

func readSecret(flag, file string) (string, error) {
	if file == "" {
		return "", nil
	}
	text, err := os.ReadFile(file)
	secret := strings.TrimRight(string(text), "\r\n")
	if err == nil && secret == "" {
		err = errors.New(file + " is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return secret, nil
}

func warnings(method string, errs ...error) (texts []string) {
	for _, err := range errs {
		if err != nil {
			texts = append(texts, fmt.Sprintf("nobody can sign in by %s: %v", method, err))
		}
	}
	return texts
}
