package pki

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"
)

func FuzzToken(f *testing.F) {
	key := bytes.Repeat([]byte{7}, ed25519.SeedSize)
	f.Add(Token{Addresses: []string{"192.0.2.1:7400", "b:1"}, authority: key, seed: key, certificate: []byte("certificate")}.Text() + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err == nil && (token.Text() != strings.TrimSpace(text) || token.Client(nil) == nil) {
			t.Fatalf("%q is taken for %q", text, token.Text())
		}
		if err != nil && len(text) > 120 && strings.Contains(err.Error(), text[60:]) {
			t.Fatalf("the error quotes the token: %v", err)
		}
	})
}
