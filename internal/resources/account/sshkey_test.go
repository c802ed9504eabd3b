package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/conformance"
	"tend/resource"
)

const opsKeys = "home/ops/.ssh/authorized_keys"

func (s *site) observeKeys() string {
	mode := func(name string) fs.FileMode {
		if info, err := os.Lstat(s.path(name)); err == nil {
			return info.Mode()
		}
		return 0
	}
	return fmt.Sprintf("%s %s\n%s", mode("home/ops/.ssh"), mode(opsKeys), s.read(opsKeys))
}

func TestSSHKeyConforms(t *testing.T) {
	s := newSite(t)
	one, two, three := publicKey(1), publicKey(2), publicKey(3)
	const private = "drwx------ -rw-------\n"
	subject := func(before string, f fields, want string, drifts ...conformance.Drift) func(*testing.T) conformance.Subject {
		return func(t *testing.T) conformance.Subject {
			s.t = t
			if s.must(os.RemoveAll(s.path("home/ops/.ssh"))); before != "" {
				s.write(opsKeys, before)
			}
			f["user"] = "ops"
			return conformance.Subject{Name: "k", Fields: f, Observe: s.observeKeys, Want: private + want, Drifts: drifts}
		}
	}
	becomes := func(name, text string) conformance.Drift {
		return conformance.Drift{Name: name, Do: func() { s.write(opsKeys, text) }}
	}
	others := "# caf\xe9\r\n\n" + two + " theirs\r\nnot a key\n"
	conformance.Run(t, conformance.Find(t, s.kinds, "ssh_key"),
		conformance.Case{Name: "new", Setup: subject("", fields{"key": conformance.Secret(one + " ops@laptop\n")}, one+" ops@laptop\n",
			becomes("an option is added", `command="sh -c \"a b\"" `+one+" ops@laptop\n"),
			becomes("the line is repeated", one+" ops@laptop\n"+one+"\n"),
			conformance.Drift{Name: "the folder goes", Do: func() { s.must(os.RemoveAll(s.path("home/ops/.ssh"))) }},
			conformance.Drift{Name: "the folder is opened", Do: func() { s.must(os.Chmod(s.path("home/ops/.ssh"), 0o777)) }},
			conformance.Drift{Name: "the file is opened", Do: func() { s.must(os.Chmod(s.path(opsKeys), 0o666)) }},
			conformance.Drift{Name: "a FIFO takes its place", Do: func() {
				s.must(unix.Mkfifo(s.path("fifo"), 0o600), os.Rename(s.path("fifo"), s.path(opsKeys)))
			}},
		)},
		conformance.Case{Name: "options", Setup: subject(one+" old\n"+others,
			fields{"key": one, "options": []string{"restrict", `command=echo "a, b"`, `from="::1"`}},
			`restrict,command="echo \"a, b\"",from="::1" `+one+"\n"+others,
			becomes("the options go", one+"\n"+others),
		)},
		conformance.Case{Name: "exclusive", Setup: subject(others+three+"\n", fields{"key": []string{one, three}, "exclusive": true},
			"# caf\xe9\r\n\n"+three+"\n"+one+"\n",
			becomes("a key is added", "# caf\xe9\r\n\n"+three+"\n"+one+"\n\tno-pty "+two+"\n"),
		)},
		conformance.Case{Name: "absent", Setup: subject("restrict "+one+" a\n"+others+one+"\n", fields{"key": one, "state": "absent"}, others,
			becomes("it comes back under another name for its type", others+"alias "+strings.Fields(one)[1]+"\n"),
		)},
	)
}

func TestAKeyIsAppendedToAnUnfinishedLine(t *testing.T) {
	s := newSite(t)
	s.write(opsKeys, "# "+publicKey(1))
	s.declare("ssh_key", "k", fields{"user": "ops", "key": publicKey(1)}).MustConverge()
	expect(t, "the file", s.read(opsKeys), "# "+publicKey(1)+"\n"+publicKey(1)+"\n")
}

func TestManyKeysMakeOneWrite(t *testing.T) {
	s := newSite(t)
	s.write(opsKeys, "# keys\n")
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	s.must(err)
	defer unix.Close(events)
	_, err = unix.InotifyAddWatch(events, s.path("home/ops/.ssh"), unix.IN_MOVED_TO|unix.IN_MOVED_FROM)
	s.must(err)

	var batch []*conformance.Resource
	want := "# keys\n"
	for n := range byte(20) {
		batch = append(batch, s.declare("ssh_key", fmt.Sprint(n), fields{"user": "ops", "key": publicKey(n)}))
		want += publicKey(n) + "\n"
	}
	for _, outcome := range conformance.ConvergeAll(batch...) {
		s.must(outcome.Err)
	}
	expect(t, "the file", s.read(opsKeys), want)
	buffer := make([]byte, 1<<16)
	size, err := unix.Read(events, buffer)
	s.must(err)
	if writes := strings.Count(string(buffer[:size]), "\x00authorized_keys\x00"); writes != 1 {
		t.Errorf("the file was replaced %d times", writes)
	}
}

func TestAReplacedKeyIsRevoked(t *testing.T) {
	s := newSite(t)
	r := s.declare("ssh_key", "k", fields{"user": "ops", "key": []string{publicKey(1), publicKey(2)}})
	r.Capture()
	r.MustConverge()

	// The second key has passed to another resource.
	r.Env.Internal.Wants = func(class, name string) bool {
		claim := resource.Claim{Class: class, Name: name}
		return claim == keyPlace{User: "ops"}.claim(fingerprintOf(publicKey(2)))
	}
	r.Redeclare(fields{"user": "ops", "key": publicKey(3)})
	r.Capture()
	r.MustConverge()
	expect(t, "the file", s.read(opsKeys), publicKey(2)+"\n"+publicKey(3)+"\n")

	r.Redeclare(fields{"user": "ops", "key": publicKey(3), "path": s.path("central/ops")})
	r.Capture()
	r.MustConverge()
	expect(t, "the two files", s.read(opsKeys)+"|"+s.read("central/ops"), publicKey(2)+"\n|"+publicKey(3)+"\n")
	if info, err := os.Stat(s.path("central/ops")); err != nil || info.Mode() != 0o644 {
		t.Errorf("sshd could not read a file outside the home: %v, %v", info, err)
	}

	r.MustUndo()
	expect(t, "the two files after the undo", s.read(opsKeys)+"|"+s.read("central/ops"), publicKey(2)+"\n|(none)")
}

func TestKeysFollowTheHome(t *testing.T) {
	s := newSite(t)
	r := s.declare("ssh_key", "k", fields{"user": "ops", "key": publicKey(1)})
	var watched string
	r.Env.OnWatch = func(watches []resource.Watch) { watched = watches[0].Path }
	s.write("etc/passwd", s.opsLine("moved"))
	if _, err := r.Converge(); !errors.Is(err, resource.ErrMissing) || s.read("moved") != "(none)" {
		t.Errorf("a missing home gave %v", err)
	}
	expect(t, "the watch", watched, s.path("moved/.ssh/authorized_keys"))
	s.must(os.Mkdir(s.path("moved"), 0o700))
	r.MustConverge()
	expect(t, "the file", s.read("moved/.ssh/authorized_keys"), publicKey(1)+"\n")
}

func TestAnAbsentKeyCreatesNothing(t *testing.T) {
	s := newSite(t)
	for _, user := range []string{"ops", "not-there"} {
		changes := s.declare("ssh_key", "k", fields{"user": user, "key": publicKey(1), "state": "absent"}).MustConverge()
		expect(t, "the changes and the folder", conformance.Summary(changes)+s.read("home/ops/.ssh"), "(none)")
	}
}

func TestAUsersOwnLinksAreKept(t *testing.T) {
	s := newSite(t)
	s.write("home/ops/dotfiles/keys", "# mine\n")
	s.must(os.Symlink("dotfiles", s.path("home/ops/.ssh")), os.Symlink("keys", s.path(opsKeys)))
	s.declare("ssh_key", "k", fields{"user": "ops", "key": publicKey(1)}).MustConverge()
	expect(t, "the file behind the links", s.read("home/ops/dotfiles/keys"), "# mine\n"+publicKey(1)+"\n")
}

func TestWhatHoldsDataIsNotReplaced(t *testing.T) {
	for name, want := range map[string]string{"home/ops/.ssh": "is a file, not a directory", opsKeys + "/data": "is a directory"} {
		s := newSite(t)
		s.write(name, "data")
		_, err := s.declare("ssh_key", "k", fields{"user": "ops", "key": publicKey(1), "exclusive": true}).Converge()
		expectError(t, err, want)
		expect(t, name, s.read(name), "data")
	}
}
