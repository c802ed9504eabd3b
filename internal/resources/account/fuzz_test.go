package account

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func FuzzTables(f *testing.F) {
	f.Add("root:x:0:0::/root:/bin/sh\n+nis::::::\nb:x:4294967295:1:::\na:x:0:7:::", "g:x:7:a, root,a\n#h:x:8:\n", "a:!$6$x:1:::::19000:\n")
	f.Fuzz(func(t *testing.T, passwd, group, shadow string) {
		parsed := parseTables(passwd, group, shadow)
		for name, user := range parsed.users {
			if name == "" || !strings.Contains("\n"+passwd, "\n"+name+":") || user.uid < 0 || parsed.usersByID[user.uid] == nil || user.expires < never {
				t.Errorf("it has the user %+v", user)
			}
			for _, of := range parsed.groupsOf(name) {
				if !slices.Contains(parsed.groups[of].members, name) {
					t.Errorf("%s is no member of %s", name, of)
				}
			}
		}
	})
}

func FuzzAuthorizedKeys(f *testing.F) {
	f.Add("# note\r\nno-pty "+publicKey(1)+" old\n"+publicKey(2)+"\njunk", `command="a \"b\" c",restrict `+publicKey(1)+" new")
	f.Add("", publicKey(3)+"\t\xff")
	f.Fuzz(func(t *testing.T, file, line string) {
		key, err := declaredKey(line, "")
		if err != nil {
			return
		}
		if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key.String())); err != nil || !bytes.Equal(public.Marshal(), key.blob) {
			t.Fatalf("%q is written as %q, which is another key: %v", line, key, err)
		}
		edit := keyEdit{Keys: []string{key.fingerprint()}, Lines: []placedLine{{Text: []byte(key.String() + "\n"), At: 1}}}
		after, _ := edit.rewrite(file)
		if again, changes := edit.rewrite(after); again != after || len(changes) > 0 {
			t.Fatalf("%q became %q, and then %q", file, after, again)
		}
		removal := keyEdit{Keys: edit.Keys}
		was, _ := removal.rewrite(file)
		if now, _ := removal.rewrite(after); now != was && now != was+"\n" {
			t.Fatalf("the other lines were %q, and are %q", was, now)
		}
	})
}

func FuzzADayReadsBack(f *testing.F) {
	f.Add("never")
	f.Add("2028-02-29")
	f.Fuzz(func(t *testing.T, text string) {
		if day, ok := parseDay(text); ok && formatDay(day) != text {
			t.Errorf("%q came back as %q", text, formatDay(day))
		}
	})
}
