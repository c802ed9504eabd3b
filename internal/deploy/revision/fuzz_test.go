package revision

import (
	"bufio"
	"crypto/ed25519"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"tend/internal/model/deploy"
)

func FuzzManifest(f *testing.F) {
	f.Add("link\ta/up\t../main.tend\nexec\tmain.tend\t7\t" + hashOf(nil) + "\n")
	f.Fuzz(func(t *testing.T, lines string) {
		text := header + lines + "\n"
		entries, _, err := readManifest(bufio.NewReader(strings.NewReader(text)), deploy.RevisionID(hashOf([]byte(text))))
		if err != nil {
			return
		}
		// Otherwise one tree would have two IDs.
		if again := string(encodeManifest(entries)); again != text {
			t.Fatalf("%q is a second spelling of %q", text, again)
		}
		if slices.ContainsFunc(entries, func(e entry) bool { return !fs.ValidPath(e.path) }) {
			t.Fatalf("it accepts %+v", entries)
		}
	})
}

func FuzzSignatures(f *testing.F) {
	id := deploy.RevisionID(hashOf(nil))
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	must(f, err)
	signature, err := sshsig.Sign(message(id), signer, sshsig.HashSHA512, Namespace)
	must(f, err)
	f.Add(sshsig.Armor(signature))
	f.Fuzz(func(t *testing.T, text []byte) {
		if all, err := parseSignatures(text, id); err == nil && !all.by(signer.PublicKey()) {
			t.Fatalf("it passes as signed by %q", all.fingerprints())
		}
		if _, err := parseSignatures(text, deploy.RevisionID(hashOf([]byte("other")))); err == nil {
			t.Fatal("it passes for another revision")
		}
	})
}

func FuzzSigner(f *testing.F) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	must(f, err)
	f.Add(`ann@example.org namespaces="git,tend-*,!x" ` + string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	f.Fuzz(func(t *testing.T, line string) {
		if line = strings.TrimSpace(line); line == "" {
			return
		}
		if key, forUs, err := parseSigner([]byte(line)); forUs && (err != nil || key == nil) {
			t.Fatalf("%q may sign with no key: %v", line, err)
		}
	})
}

func FuzzIgnoreFile(f *testing.F) {
	f.Add("# note\n*.log\n!/keep/**\nbuild/\n**/a/**/[!b]?\r\n", "x/a/y/cc")
	f.Fuzz(func(t *testing.T, rules, name string) {
		filter, err := newFilter([]byte(rules), func(string) bool { return false })
		if err != nil || checkPath(name) != nil || strings.HasPrefix(name, ".tend") {
			return
		}
		if filter.admits(name+"/.git/config", false) || filter.admits(name+"/file", false) && !filter.admits(name, true) {
			t.Fatalf("%q admits what is in a folder that is left out, under %q", rules, name)
		}
	})
}
