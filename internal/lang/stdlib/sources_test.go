package stdlib

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"tend/internal/host/secrets"
	"tend/internal/model/value"
	"tend/internal/testkit/testns"
)

func TestOnlyAMissingFileIsAbsent(t *testing.T) {
	b := newBench(t)
	b.write("file", "text")
	in := func(name string) string { return filepath.Join(b.dir, name) }
	if err := errors.Join(syscall.Mkfifo(in("pipe"), 0o600), os.Symlink("loop", in("loop")), os.Symlink("gone", in("broken"))); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]value.Reason{
		"gone": value.Absent, "broken": value.Absent, "file/below": value.Absent,
		"pipe": value.Unavailable, "loop": value.Unavailable, ".": value.Unavailable,
	} {
		b.expectReason(want, "fs.read", value.Str(name))
	}
	b.expect(`fs.read "file"`, `"text"`)
	b.expect(`fs.exists "broken"`, `false`)
	b.expect(`fs.exists "loop"`, `!too many levels`)
	if _, err := b.call("fs.read", value.Str("file").Conceal()); err == nil {
		t.Error("a secret was taken as a path")
	}
}

func TestKernelFilesArePolled(t *testing.T) {
	if !testns.Unprivileged(t) {
		return
	}
	b := newBench(t)
	b.expect(`fs.read "/proc/sys/kernel/ostype"`, `"Linux\n"`)
	if b.last.Again == 0 {
		t.Error("a file that sends no events is not read again")
	}
}

func TestGlob(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"a.conf", ".b.conf", "x/a.conf", "x/y/c.conf", "z/b.txt"} {
		b.write(name, "")
	}
	if err := os.Symlink("..", filepath.Join(b.dir, "x/up")); err != nil {
		t.Fatal(err)
	}
	b.expect(`fs.glob "*.conf"`, `["a.conf"]`)
	b.expect(`fs.glob ".*.conf"`, `[".b.conf"]`)
	b.expect(`fs.glob "*/a.conf"`, `["x/a.conf"]`)
	b.expect(`fs.glob "**/*.conf"`, `["a.conf", "x/a.conf", "x/y/c.conf"]`)
	b.expect(`fs.glob "`+b.dir+`/[yz]/**"`, `["`+b.dir+`/z/b.txt"]`)
	b.expect(`fs.glob "gone/["`, `!not a valid pattern`)
	b.expect(`fs.list "x"`, `["a.conf", "up", "y"]`)
}

func TestLayers(t *testing.T) {
	b := newBench(t)
	b.write("base.yaml", "web: {port: 80, users: [a, b]}")
	b.write("host.yaml", "web: {users: [b, c]}")
	b.write("empty.yaml", "")
	b.write("list.yaml", "[1]")
	b.write("bad.yaml", "a:\n\tb: 1")
	const paths = `yaml.layers ["base.yaml", "gone.yaml", "empty.yaml", "host.yaml"]`
	b.expect(paths, `{"web": {"port": 80, "users": ["b", "c"]}}`)
	b.expect(paths+`, "append"`, `{"web": {"port": 80, "users": ["a", "b", "b", "c"]}}`)
	b.expect(paths+`, "unique"`, `{"web": {"port": 80, "users": ["a", "b", "c"]}}`)
	b.expect(`yaml.layers ["gone.yaml"]`, `{}`)
	b.expect(`yaml.layers ["list.yaml"]`, `!list.yaml holds a list`)
	b.expect(`yaml.layers ["base.yaml", "bad.yaml"]`, `!bad.yaml:2:1`)
}

func TestWindow(t *testing.T) {
	b := newBench(t)
	const weekend, berlin = `"22:00", "04:00", ["fri-sun"]`, `, null, "Europe/Berlin"`
	for _, c := range []struct{ window, flips, to string }{
		{weekend, "2025-01-03T22:00:00Z", "true"},
		{weekend, "2025-01-06T04:00:00Z", "false"}, // on Monday
		{`"00:00", "24:00", ["sat"]`, "2025-01-05T00:00:00Z", "false"},
		{`"02:30", "04:00"` + berlin, "2025-03-30T01:00:00Z", "true"},  // 02:30 is skipped
		{`"02:30", "04:00"` + berlin, "2025-03-30T02:00:00Z", "false"}, // in summer time
		{`"02:30", "04:00"` + berlin, "2025-10-26T00:30:00Z", "true"},  // the first 02:30
		{`"02:30", "04:00"` + berlin, "2025-10-26T03:00:00Z", "false"},
		{`"02:30", "04:00"` + berlin, "2041-01-01T01:30:00Z", "true"}, // beyond the zone's table
	} {
		flips, err := time.Parse(time.RFC3339, c.flips)
		if err != nil {
			t.Fatal(err)
		}
		b.now = flips.Add(-3 * time.Second)
		b.expect("time.window "+c.window, map[string]string{"true": "false", "false": "true"}[c.to])
		if b.last.Again != 3*time.Second {
			t.Errorf("%s before %s wakes after %s", c.window, c.flips, b.last.Again)
		}
		b.now = flips
		b.expect("time.window "+c.window, c.to)
	}
}

func TestNowWakesAtTheNextStep(t *testing.T) {
	b := newBench(t)
	b.now = time.Unix(659, 250e6)
	if got, err := b.call("time.now", value.Duration(time.Minute)); err != nil || got.Int() != 600 || b.last.Again != 750*time.Millisecond {
		t.Errorf("got %s, %v, waking after %s", got, err, b.last.Again)
	}
}

func TestSustainedFlapsNeitherWay(t *testing.T) {
	b := newBench(t)
	start, pending := b.now, value.Unknownf(value.Pending, "not yet").Value()
	yes, no := value.Bool(true), value.Bool(false)
	for _, step := range []struct {
		second          int
		condition, want value.Value
	}{
		{0, yes, no}, {29, yes, no}, {29, no, no}, {30, yes, no}, {59, yes, no}, {60, yes, yes},
		{61, no, yes}, {65, yes, yes}, {66, pending, value.Null()}, {67, no, yes}, {76, no, yes}, {77, no, no},
	} {
		b.now = start.Add(time.Duration(step.second) * time.Second)
		got, err := b.call("time.sustained", step.condition, value.Duration(30*time.Second), value.Duration(10*time.Second))
		if !value.Identical(got, step.want) || (err != nil) != step.want.IsNull() {
			t.Fatalf("at second %d: %s, %v; want %s", step.second, got, err, step.want)
		}
	}
}

func TestGeneratedSecretsWaitInAPlan(t *testing.T) {
	b := newBench(t)
	b.host.ReadOnly = true
	b.expectReason(value.Pending, "secret.password", value.Str("db"))
	if left, err := os.ReadDir(b.host.StateDir); err != nil || len(left) > 0 {
		t.Fatalf("a plan stored %v, %v", left, err)
	}
	b.host.ReadOnly = false
	stored, err := b.call("secret.password", value.Str("db"))
	if err != nil || !stored.IsSecret() {
		t.Fatalf("got %s, %v", stored, err)
	}
	b.host.ReadOnly = true
	b.expect(`secret.password "db"`, `"`+stored.Str()+`"`)
}

func TestDecryptWaitsForTheKey(t *testing.T) {
	b := newBench(t)
	key := filepath.Join(b.dir, "key")
	public, err := secrets.Keygen(key)
	if err != nil {
		t.Fatal(err)
	}
	recipients, err := secrets.RecipientsFor("", []string{public})
	if err := errors.Join(err, secrets.EncryptFile(filepath.Join(b.dir, "db.age"), []byte("hunter2"), recipients)); err != nil {
		t.Fatal(err)
	}
	b.expectReason(value.Unavailable, "secret.decrypt", value.Str("db.age"))
	b.host.Identities = []string{key}
	if got, err := b.call("secret.decrypt", value.Str("db.age")); err != nil || got.Str() != "hunter2" || !got.IsSecret() {
		t.Errorf("got %s, %v", got, err)
	}
}
