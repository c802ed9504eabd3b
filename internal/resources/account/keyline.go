package account

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"tend/internal/model/diag"
)

// keyLine is one line of an authorized_keys file, in the parts that sshd(8) names.
type keyLine struct {
	options, keyType, encoded, comment string
	blob                               []byte
}

// parseKeyLine finds the key in a line, whatever its type: sshd may know more types than we do.
func parseKeyLine(line string) (keyLine, bool) {
	line = strings.TrimSpace(line)
	if key, ok := parseBareKey(line); ok {
		return key, true
	}
	end := indexUnquoted(line, " \t")
	key, ok := parseBareKey(line[end:])
	key.options = line[:end]
	return key, ok && !isRemark(line)
}

func parseBareKey(text string) (key keyLine, ok bool) {
	key.keyType, text = cutWord(text)
	key.encoded, key.comment = cutWord(text)
	blob, err := base64.StdEncoding.DecodeString(key.encoded)
	// A key begins with the length of its type's name.
	if err != nil || len(blob) < 4 || int64(binary.BigEndian.Uint32(blob)) >= int64(len(blob)-4) || isRemark(key.keyType) {
		return keyLine{}, false
	}
	key.blob = blob
	return key, true
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], strings.TrimLeft(text[end:], " \t")
	}
	return text, ""
}

// indexUnquoted gives the place of the first of chars outside double quotes, or the length of text.
func indexUnquoted(text, chars string) int {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\"`):
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(chars, text[i]) >= 0:
			return i
		}
	}
	return len(text)
}

// isRemark reports whether sshd passes over the line.
func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// fingerprint is the key's identity, as ssh-keygen -l prints it.
func (k keyLine) fingerprint() string {
	sum := sha256.Sum256(k.blob)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

// fingerprintOf gives nothing for a line that holds no key.
func fingerprintOf(line string) string {
	if key, ok := parseKeyLine(line); ok {
		return key.fingerprint()
	}
	return ""
}

func (k keyLine) String() string { return k.spell(k.encoded) }

func (k keyLine) spell(key string) string {
	return strings.TrimSpace(strings.Join([]string{k.options, k.keyType, key, k.comment}, " "))
}

// describeLine gives a line for a report, with the fingerprint in place of the key.
func describeLine(line string) string {
	if key, ok := parseKeyLine(line); ok {
		return key.spell(key.fingerprint())
	}
	return "a line that is not a key"
}

// declaredKey vets a line of the program, and gives it the options. Its errors quote nothing of the line.
func declaredKey(line, options string) (keyLine, error) {
	line = strings.TrimSpace(line)
	key, ok := parseKeyLine(line)
	switch {
	case strings.Contains(line, "PRIVATE KEY-----"):
		return key, errors.New("is a private key; give the public one, from the .pub file")
	case hasControl(strings.ReplaceAll(line, "\t", " ")):
		return key, errors.New("must be one line with no control character; give several keys as a list")
	case !ok:
		return key, errors.New(`must be a whole public key line, such as "ssh-ed25519 AAAA… comment"`)
	case key.options != "" && options != "":
		return key, errors.New("begins with options, which are set in the options field too")
	}
	public, err := ssh.ParsePublicKey(key.blob)
	if err != nil {
		return key, errors.New("is cut short, damaged or of an unknown type")
	}
	if _, isCertificate := public.(*ssh.Certificate); isCertificate {
		return key, errors.New("is a certificate; give its authority's key, with the option cert-authority")
	}
	if public.Type() != key.keyType {
		return key, fmt.Errorf("holds a key of type %s, but names another type", public.Type())
	}
	if key.options != "" {
		options, err = joinOptions(splitOptions(key.options))
	}
	key.options = options
	return key, err
}

func splitOptions(text string) (options []string) {
	for {
		end := indexUnquoted(text, ",")
		if options = append(options, text[:end]); end == len(text) {
			return options
		}
		text = text[end+1:]
	}
}

// joinOptions spells options as sshd wants them. It ignores a line with one that it does not know.
func joinOptions(options []string) (string, error) {
	spelled := make([]string, len(options))
	for i, option := range options {
		var err error
		if spelled[i], err = spellOption(option); err != nil {
			return "", fmt.Errorf("option %d %w", i+1, err)
		}
	}
	return strings.Join(spelled, ","), nil
}

func spellOption(option string) (string, error) {
	flags := []string{
		"agent-forwarding", "cert-authority", "no-agent-forwarding", "no-port-forwarding", "no-pty",
		"no-touch-required", "no-user-rc", "no-verify-required", "no-x11-forwarding", "port-forwarding", "pty",
		"restrict", "touch-required", "user-rc", "verify-required", "x11-forwarding",
	}
	valued := []string{"command", "environment", "expiry-time", "from", "permitlisten", "permitopen", "principals", "tunnel"}
	name, value, hasValue := strings.Cut(option, "=")
	known := strings.ToLower(name)
	switch isFlag := slices.Contains(flags, known); {
	case !isFlag && !slices.Contains(valued, known):
		if hint := diag.DidYouMean(known, append(flags, valued...)); hint != "" {
			return "", fmt.Errorf("is not one that sshd knows; %s", hint)
		}
		return "", errors.New("is not one that sshd knows")
	case isFlag && hasValue:
		return "", fmt.Errorf("(%s) takes no value", known)
	case isFlag:
		return option, nil
	case !hasValue:
		return "", fmt.Errorf("(%s) needs a value, after =", known)
	}
	if !isQuoted(value) {
		value = `"` + strings.ReplaceAll(value, `"`, `\"`) + `"`
	}
	if hasControl(value) || !isQuoted(value) {
		return "", fmt.Errorf("(%s) must neither hold a control character nor end with a backslash", known)
	}
	return name + "=" + value, nil
}

// isQuoted reports whether value is one string in sshd's quotes.
func isQuoted(value string) bool {
	inner, opened := strings.CutPrefix(value, `"`)
	inner, closed := strings.CutSuffix(strings.ReplaceAll(inner, `\"`, ""), `"`)
	return opened && closed && !strings.Contains(inner, `"`)
}
