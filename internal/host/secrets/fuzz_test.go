package secrets

import (
	"bytes"
	"strings"
	"testing"

	"filippo.io/age"
)

// A changed file gives the same text or an error, and no error quotes it.
func FuzzDecrypt(f *testing.F) {
	const plaintext = "the password"
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		f.Fatal(err)
	}
	file, err := Encrypt([]byte(plaintext), []age.Recipient{identity.Recipient()})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint16(0), uint16(0), []byte("\uFEFF\r\n"))
	f.Add(uint16(50), uint16(1), []byte(plaintext))
	f.Fuzz(func(t *testing.T, at, drop uint16, added []byte) {
		from := min(int(at), len(file))
		changed := bytes.Join([][]byte{file[:from], file[min(from+int(drop), len(file)):]}, added)
		if got, err := Decrypt(changed, []age.Identity{identity}); err == nil && string(got) != plaintext || err != nil && strings.Contains(err.Error(), plaintext) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzRecipients(f *testing.F) {
	f.Add("age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p # ann\n\nAGE-SECRET-KEY-1")
	f.Fuzz(func(t *testing.T, text string) {
		recipients, err := parseRecipients(strings.Split(text, "\n"), func(int) string { return "list" })
		if err != nil && strings.Contains(err.Error(), "SECRET") || len(recipients) > strings.Count(text, "\n")+1 {
			t.Fatalf("got %d recipients, %v", len(recipients), err)
		}
	})
}
