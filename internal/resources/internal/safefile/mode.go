package safefile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	allBits  = 0o7777
	execBits = 0o111
	setuid   = 0o4000
	setgid   = 0o2000
	sticky   = 0o1000

	newFileMode   = 0o644
	newSecretMode = 0o600
	newFolderMode = 0o755
)

var errMode = errors.New(`must be octal, such as "0644", or symbolic, such as "u=rw,go=r"`)

// Mode says what permissions an entry should have. The zero Mode leaves them alone.
type Mode struct {
	exact   bool
	bits    uint32
	clauses []clause
}

// clause is one operation of a symbolic mode, such as go-w.
type clause struct {
	who      uint32
	operator byte
	letters  string
}

// Perm gives the Mode with exactly these bits.
func Perm(bits uint32) Mode { return Mode{exact: true, bits: bits} }

// ParseMode reads a mode as chmod does, except that the umask plays no part. Empty text gives the zero Mode.
func ParseMode(text string) (Mode, error) {
	if text == "" {
		return Mode{}, nil
	}
	if text[0] >= '0' && text[0] <= '9' {
		bits, err := strconv.ParseUint(text, 8, 32)
		if err != nil || bits > allBits || len(text) < 3 {
			return Mode{}, errMode
		}
		return Perm(uint32(bits)), nil
	}
	var mode Mode
	for part := range strings.SplitSeq(text, ",") {
		clauses, ok := parseClauses(part)
		if !ok {
			return Mode{}, errMode
		}
		mode.clauses = append(mode.clauses, clauses...)
	}
	return mode, nil
}

func parseClauses(part string) (clauses []clause, ok bool) {
	const operators = "+-="
	rest := strings.TrimLeft(part, "ugoa")
	who := classBits(part[:len(part)-len(rest)])
	for rest != "" && strings.Contains(operators, rest[:1]) {
		letters := rest[1:]
		if next := strings.IndexAny(letters, operators); next >= 0 {
			letters = letters[:next]
		}
		copies := letters == "u" || letters == "g" || letters == "o"
		if !copies && strings.Trim(letters, "rwxXst") != "" {
			return nil, false
		}
		clauses = append(clauses, clause{who, rest[0], letters})
		rest = rest[1+len(letters):]
	}
	return clauses, len(clauses) > 0
}

func classBits(classes string) (bits uint32) {
	if classes == "" || strings.Contains(classes, "a") {
		return allBits
	}
	for _, class := range classes {
		bits |= [...]uint32{setuid | 0o700, setgid | 0o070, sticky | 0o007}[strings.IndexRune("ugo", class)]
	}
	return bits
}

func (m Mode) isSet() bool { return m.exact || len(m.clauses) > 0 }

// apply gives the bits that the mode makes of current.
func (m Mode) apply(current uint32, typ Type) uint32 {
	if m.exact {
		return m.bits
	}
	// A mode such as "u=g,g=o" changes its own result. Going on until it
	// settles lets the check after the repair find nothing to do.
	const rounds = 4
	for range rounds {
		for _, c := range m.clauses {
			current = c.apply(current, typ)
		}
	}
	return current
}

func (c clause) apply(current uint32, typ Type) uint32 {
	var bits uint32
	for _, letter := range c.letters {
		bits |= letterBits(letter, current, typ) & c.who
	}
	switch c.operator {
	case '+':
		return current | bits
	case '-':
		return current &^ bits
	}
	return current&^c.who | bits
}

func letterBits(letter rune, current uint32, typ Type) uint32 {
	switch letter {
	case 'r':
		return 0o444
	case 'w':
		return 0o222
	case 'x':
		return execBits
	case 'X':
		if typ == Folder || current&execBits != 0 {
			return execBits
		}
		return 0
	case 's':
		return setuid | setgid
	case 't':
		return sticky
	}
	return (current >> (3 * strings.IndexRune("ogu", letter)) & 7) * 0o111
}

// beneath gives the bits for an entry inside a directory that has this mode.
// A file gains no special bit, and can be executed only if it could before.
func (m Mode) beneath(current uint32, typ Type) uint32 {
	bits := m.apply(current, typ)
	if typ == Folder {
		return bits
	}
	if current&execBits == 0 {
		bits &^= execBits
	}
	return bits & (current | 0o777)
}

func formatMode(bits uint32) string { return fmt.Sprintf("%04o", bits) }
