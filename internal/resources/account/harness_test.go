package account

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"tend/internal/conformance"
	"tend/resource"
)

type fields = conformance.Fields

const (
	oldHash = "$6$oldsalt$0ld0ld0ld0ld0ld0ld0ld0ld0ld0ld"
	newHash = "$6$newsalt$N3wN3wN3wN3wN3wN3wN3wN3wN3wN3w"
)

// site is account files in a temporary folder. The tools do not know of it, so
// its users and groups may be checked, but never converged.
type site struct {
	t     testing.TB
	root  string
	kinds []resource.Kind
}

// newSite has one user, ops, who has the test's own ids and a home.
func newSite(t testing.TB) *site {
	s := &site{t: t, root: t.TempDir()}
	s.kinds = kinds(s.path("etc"))
	s.write("etc/passwd", "root:x:0:0::/root:/bin/sh\n"+s.opsLine("home/ops"))
	s.write("etc/group", fmt.Sprintf("ops:x:%d:\nsudo:x:70027:ops\nadm:x:70004:\n", os.Getegid()))
	s.write("etc/shadow", "ops:"+oldHash+":20000:0:99999:7:::\n")
	s.write("etc/.pwd.lock", "")
	s.write("home/ops/.profile", "")
	return s
}

func (s *site) opsLine(home string) string {
	return fmt.Sprintf("ops:x:%d:%d:Operations:%s:/bin/sh\n", os.Geteuid(), os.Getegid(), s.path(home))
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) must(errs ...error) {
	s.t.Helper()
	if err := errors.Join(errs...); err != nil {
		s.t.Fatal(err)
	}
}

// write replaces a private file, as the tools do.
func (s *site) write(name, text string) {
	s.t.Helper()
	at := s.path(name)
	s.must(os.MkdirAll(filepath.Dir(at), 0o700), os.WriteFile(at+"+", []byte(text), 0o600), os.Rename(at+"+", at))
}

func (s *site) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "(none)"
	}
	s.must(err)
	return string(text)
}

func (s *site) declare(kind, name string, f fields) *conformance.Resource {
	s.t.Helper()
	return conformance.Declare(s.t, conformance.Find(s.t, s.kinds, kind), name, f)
}

// publicKey gives the nth of a fixed series of keys, with no comment.
func publicKey(n byte) string {
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize)).Public())
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func expect(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%s\nbut should be\n%s", what, got, want)
	}
}

func expectError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, but should say %q", err, want)
	}
}
