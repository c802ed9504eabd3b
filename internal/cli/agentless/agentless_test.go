package agentless

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/deploy/revision"
)

// TestMain stands in for tend when bootstrap.sh runs this binary. It answers with its task and its program.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, "serve") {
		os.Exit(m.Run())
	}
	err := Serve(context.Background(), os.Args[len(os.Args)-1], os.Stdin, os.Stdout, func(_ context.Context, task string, program Program) string {
		text, _ := os.ReadFile(filepath.Join(program.Dir, "main.tend"))
		return task + string(text)
	})
	if err != nil {
		os.Exit(1)
	}
}

// standIn is an ssh that runs its command here, or misbehaves as the host's name says.
const standIn = `#!/bin/sh
while [ "$1" != -- ]; do shift; done
case $2 in
down) echo 'No route to host' >&2; exit 255 ;;
mute) exec sleep 600 ;;
hasty) echo 'tend-ssh answer "made up"'; exec cat ;;
mac) echo 'tend-ssh ready Darwin arm64'; exec cat ;;
garbled) printf 'tend-ssh %s\n' "ready $(uname -sm)" hello 'answer {'; exec cat >/dev/null ;;
lost) printf 'tend-ssh %s\n' "ready $(uname -sm)" hello; exit 255 ;;
esac
printf 'Last login: never'
exec sh -c "$3"
`

func newJob(t *testing.T, hosts ...string) *Job[string, string] {
	t.Helper()
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(dir+"/ssh", []byte(standIn), 0o755), os.WriteFile(dir+"/main.tend", []byte("# program"), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	program, err := revision.Pack(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	return &Job[string, string]{
		Settings: Settings{Dir: dir + "/it's $(here)", Parallel: 2, ConnectTimeout: time.Minute, Timeout: time.Minute},
		Hosts:    hosts, Task: "task ", Program: program, OnProgress: func(int, []string) {},
	}
}

func TestABadHostFailsAlone(t *testing.T) {
	job := newJob(t, "down", "hasty", "mac", "garbled", "lost", "good")
	results, err := job.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []struct {
		stage Stage
		words string
	}{{Connecting, "cannot connect: No route"}, {Connecting, "out of turn"}, {Preparing, "runs on Linux"}, {Working, "cannot be read"}, {Working, "connection was lost"}} {
		if got := results[i]; got.Stage != want.stage || got.Err == nil || !strings.Contains(got.Err.Error(), want.words) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	want := Result[string]{Host: "good", Stage: Answered, Answer: "task # program", Copied: true}
	if results[5] != want {
		t.Fatalf("got %+v", results[5])
	}

	// Neither the binary nor the program travels again.
	programs, _ := filepath.Glob(job.Dir + "/*/program")
	before, err := os.Stat(programs[0])
	if err != nil {
		t.Fatal(err)
	}
	job.Hosts, want.Copied = []string{"good"}, false
	results, err = job.Run(t.Context())
	if after, _ := os.Stat(programs[0]); err != nil || results[0] != want || !os.SameFile(before, after) {
		t.Errorf("a second time: %+v, %v", results, err)
	}
}

func TestAHostThatHangsRunsOutOfTime(t *testing.T) {
	job := newJob(t, "mute")
	job.Timeout = time.Millisecond
	if results, err := job.Run(t.Context()); err != nil || !strings.Contains(results[0].Err.Error(), "--ssh-timeout") {
		t.Errorf("got %+v, %v", results, err)
	}
}

func TestAHostStopsWhenTheClientFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, client := io.Pipe()
		defer client.Close()
		ctx, lost := context.WithCancel(t.Context())
		go io.Copy(io.Discard, lifeline(ctx, in, lost)) //nolint:errcheck // It ends with the lifeline.
		for range 100 {
			if _, err := io.WriteString(client, "\n"); err != nil {
				t.Fatal(err)
			}
			if time.Sleep(pulseInterval); ctx.Err() != nil {
				t.Fatal("stopped despite the pulse")
			}
		}
		if time.Sleep(longestSilence); ctx.Err() == nil {
			t.Error("still at work")
		}
	})
}

func TestHosts(t *testing.T) {
	hosts, err := Hosts("a,u@b:2222", "# fleet\r\n a \n[::1]:22 fe80::1%eth0 # two\n")
	for i := range hosts {
		hosts[i] = destination(hosts[i])
	}
	if want := []string{"a", "ssh://u@b:2222", "ssh://[::1]:22", "fe80::1%eth0"}; err != nil || !slices.Equal(hosts, want) {
		t.Errorf("got %q, %v", hosts, err)
	}
	for _, bad := range []string{"", ",", "-oProxyCommand", "u@-v", "ssh://-v", "a;b", "a$(b)c", "a`b`", "u'@h", "@h", "a\x1bb"} {
		if hosts, err := Hosts(bad); err == nil {
			t.Errorf("%q gave %q", bad, hosts)
		}
	}
}

func TestTheBinaryFitsTheHost(t *testing.T) {
	header := func(machine string) *executable {
		return &executable{architecture: architectureOfELF([]byte("\x7fELF\x02\x01" + strings.Repeat("\x00", 12) + machine + "\x00"))}
	}
	all := executables{header("\xb7"), header("\x3e"), header("\x3e")}
	for platform, want := range map[string]*executable{"Linux aarch64": all[0], "Linux x86_64": all[1], "Linux armv7l": nil} {
		if got, err := all.forPlatform(platform); got != want || (err != nil) != (want == nil) {
			t.Errorf("%s: got %+v, %v", platform, got, err)
		}
	}
}

func TestOnlyTendIsSentToHosts(t *testing.T) {
	if _, err := loadExecutable("/bin/sh"); err == nil || !strings.Contains(err.Error(), "is not tend") {
		t.Errorf("another program: got %v", err)
	}
	if _, err := loadExecutable("/proc/self/exe"); err != nil {
		t.Error(err)
	}
}
