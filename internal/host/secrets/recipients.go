package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"filippo.io/age"
	"filippo.io/age/agessh"

	"tend/internal/model/data"
)

// RecipientsFile lists the public keys for the files in its folder and beneath it.
const RecipientsFile = ".age-recipients"

// RecipientsFor says who a file is encrypted to: the given public keys, or
// else those in the nearest RecipientsFile, looking upward from the file.
func RecipientsFor(file string, given []string) ([]age.Recipient, error) {
	if len(given) > 0 {
		return parseRecipients(given, func(i int) string { return fmt.Sprintf("recipient %d", i+1) })
	}
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if recipients, err := readRecipients(filepath.Join(path, RecipientsFile)); !errors.Is(err, fs.ErrNotExist) {
			return recipients, err
		}
	}
	return nil, fmt.Errorf("nobody to encrypt %s to; pass --recipient, or list public keys in a file %s beside or above it", file, RecipientsFile)
}

func readRecipients(path string) ([]age.Recipient, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if err := checkTrusted(path, info); err != nil {
		return nil, err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	recipients, err := parseRecipients(strings.Split(data.Clean(string(content)), "\n"),
		func(i int) string { return fmt.Sprintf("%s:%d", path, i+1) })
	if err == nil && len(recipients) == 0 {
		err = fmt.Errorf("%s lists no public key", path)
	}
	return recipients, err
}

// checkTrusted refuses a list that a stranger could have planted in a folder such as /tmp.
func checkTrusted(path string, info fs.FileInfo) error {
	dir, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if ok && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() && dir.Mode()&0o002 != 0 {
		return fmt.Errorf("%s is not trusted: it belongs to another user, in a folder that anyone may write to", path)
	}
	return nil
}

func parseRecipients(lines []string, place func(i int) string) ([]age.Recipient, error) {
	var recipients []age.Recipient
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		recipient, err := parseRecipient(line)
		if err != nil {
			// The line is not quoted: it may be a private key, put there by mistake.
			return nil, fmt.Errorf("%s: expected a public key that starts with age1, ssh-ed25519 or ssh-rsa", place(i))
		}
		recipients = append(recipients, recipient)
	}
	return recipients, nil
}

func parseRecipient(text string) (age.Recipient, error) {
	switch {
	case strings.HasPrefix(text, "ssh-"):
		return agessh.ParseRecipient(text)
	case strings.HasPrefix(text, "age1pq1"):
		return age.ParseHybridRecipient(text)
	}
	return age.ParseX25519Recipient(text)
}
