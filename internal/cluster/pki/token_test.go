package pki

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestTokenText(t *testing.T) {
	authority, err := NewAuthority(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	other, _ := NewAuthority(time.Now())
	token, err := authority.NewToken([]string{"192.0.2.1:7400", "[2001:db8::1]:7400"})
	if err != nil {
		t.Fatal(err)
	}
	text := token.Text()
	parsed, err := ParseToken(" " + text + "\n")
	if err != nil || !reflect.DeepEqual(parsed, token) {
		t.Fatalf("parsed %+v: %v", parsed, err)
	}
	if !parsed.Pins([]string{other.Certificate, authority.Certificate}) || parsed.Pins([]string{other.Certificate}) {
		t.Error("the token does not pin just its own CA")
	}
	for i := range text {
		changed := []byte(text)
		changed[i] ^= 1
		for _, damaged := range []string{text[:i], string(changed)} {
			if _, err := ParseToken(damaged); err == nil || strings.Contains(err.Error(), text[30:50]) {
				t.Fatalf("damage at %d gives %v", i, err)
			}
		}
	}
}
