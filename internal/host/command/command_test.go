package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tend/internal/host/account"
	"tend/internal/testkit/testns"
	"tend/resource"
)

func script(text string) resource.Command   { return resource.Command{Script: text} }
func argv(words ...string) resource.Command { return resource.Command{Argv: words} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, spec Spec) Result {
	t.Helper()
	result, err := Run(t.Context(), spec)
	must(t, err)
	return result
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// alive counts a zombie as dead: reaping an orphan is up to init.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func readPid(t *testing.T, from io.Reader) int {
	t.Helper()
	line, _ := bufio.NewReader(from).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	must(t, err)
	return pid
}

func TestResults(t *testing.T) {
	for _, c := range []struct {
		spec    Spec
		want    Result
		wantErr string
	}{
		{Spec{Command: argv("printf", "%s", "$HOME; *")}, Result{Stdout: "$HOME; *"}, "<nil>"},
		{Spec{Command: script("cat; pwd")}, Result{Stdout: "/\n"}, "<nil>"},
		{Spec{Command: argv("cat"), Stdin: strings.NewReader("in")}, Result{Stdout: "in"}, "<nil>"},
		{Spec{Command: argv("true"), Stdin: strings.NewReader(strings.Repeat("unread", 1<<18))}, Result{}, "<nil>"},
		{Spec{Command: script("echo out; echo err >&2; exit 3")}, Result{Stdout: "out\n", Stderr: "err\n", Code: 3}, "exit code 3: err"},
		{Spec{Command: script(`printf 'a\033[0m'; exit 1`)}, Result{Stdout: "a\x1b[0m", Code: 1}, "exit code 1: a [0m"},
		{Spec{Command: script("kill -9 $$")}, Result{Code: 137, Signal: syscall.SIGKILL}, "killed by SIGKILL"},
		{Spec{Command: script("printf 12345678"), Limit: 8}, Result{Stdout: "12345678"}, "<nil>"},
		{Spec{Command: script("printf first; head -c 1000000 /dev/zero; printf final"), Limit: 10},
			Result{Stdout: "first\n[1000000 bytes cut]\nfinal", Cut: true}, "<nil>"},
	} {
		if got := run(t, c.spec); got != c.want || fmt.Sprint(got.Err()) != c.wantErr {
			t.Errorf("%s: got %+v, %v", Text(c.spec.Command), got, got.Err())
		}
	}
}

func TestErrKeepsOnlyTheTail(t *testing.T) {
	message := run(t, Spec{Command: script("seq 5000 >&2; false")}).Err().Error()
	if !strings.HasPrefix(message, "exit code 1: … 4991\n") || !strings.HasSuffix(message, "\n5000") {
		t.Errorf("got %q", message)
	}
}

func TestEnvironment(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/own", []byte("#!/bin/sh\necho own"), 0o700))
	for name, value := range map[string]string{"KEPT": "kept", "SET": "old", "NOTIFY_SOCKET": "x", "TEND_TOKEN": "x", "PATH": ""} {
		t.Setenv(name, value)
	}
	got := run(t, Spec{Command: script(`echo $KEPT $SET $NOTIFY_SOCKET $TEND_TOKEN $PATH`), Env: map[string]string{"SET": "new"}})
	if want := "kept new " + defaultPath + "\n"; got.Stdout != want {
		t.Errorf("got %q, want %q", got.Stdout, want)
	}
	for _, spec := range []Spec{{Command: argv("own"), Env: map[string]string{"PATH": dir}}, {Command: argv("./own"), Dir: dir}} {
		if got := run(t, spec); got.Stdout != "own\n" {
			t.Errorf("%+v: got %+v", spec, got)
		}
	}
}

func TestFailuresToStart(t *testing.T) {
	dir := t.TempDir()
	must(t, errors.Join(
		os.WriteFile(dir+"/plain", nil, 0o600),
		os.WriteFile(dir+"/bare", []byte("true"), 0o700),
		os.WriteFile(dir+"/orphan", []byte("#!/bin/sh\r\n"), 0o700)))
	for _, c := range []struct {
		spec  Spec
		cause error
		words string
	}{
		{Spec{Command: argv("no-such-program")}, ErrNoProgram, `"no-such-program" was not found in PATH`},
		{Spec{Command: argv("bare"), Dir: dir, Env: map[string]string{"PATH": ".:"}}, ErrNoProgram, "not found"},
		{Spec{Command: argv(dir + "/none")}, ErrNoProgram, "not found"},
		{Spec{Command: argv(dir + "/orphan")}, ErrNoProgram, `was not found (its first line is "#!/bin/sh\r")`},
		{Spec{Command: argv(dir + "/plain")}, syscall.EACCES, "able to execute"},
		{Spec{Command: argv(dir + "/bare")}, syscall.ENOEXEC, "#!"},
		{Spec{Command: script(strings.Repeat(" ", 4<<20))}, syscall.E2BIG, "128 KiB"},
		{Spec{Command: argv("true"), Dir: dir + "/none"}, ErrNoDir, "working directory"},
		{Spec{Command: argv("true"), User: "no-such-user"}, account.ErrUnknown, `user "no-such-user" does not exist`},
		{Spec{Command: argv("true"), User: "2000000123"}, account.ErrUnknown, "user 2000000123"},
	} {
		if _, err := Run(t.Context(), c.spec); !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %v and %q", err, c.cause, c.words)
		}
	}
}

func TestRunningAsAUser(t *testing.T) {
	if !testns.RealRoot(t) {
		return
	}
	testns.Cover(t, "/etc/passwd", "ada:x:4000:4100::/home/ada:/bin/sh\n")
	testns.Cover(t, "/etc/group", "ada:x:4100:\nops:x:4200:ada\nother:x:4300:lin\n")
	t.Setenv("ROOTS_TOKEN", "secret")
	for _, user := range []string{"ada", "4000"} {
		got := run(t, Spec{User: user, Command: script(`echo $(id -u) $(id -G) $HOME $USER $LOGNAME $ROOTS_TOKEN >/dev/stdout`)})
		if want := "4000 4100 4200 /home/ada ada ada\n"; got.Stdout != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

// start runs a script, and gives the pid that it prints first.
func start(ctx context.Context, t *testing.T, spec Spec) (*Process, int) {
	t.Helper()
	output, into := io.Pipe()
	defer output.Close()
	process, err := Start(ctx, spec, into, nil)
	must(t, err)
	return process, readPid(t, output)
}

func TestCancellingEscalatesOverTheWholeGroup(t *testing.T) {
	for name, text := range map[string]string{
		"all ignore SIGTERM":  `trap '' TERM; sleep 60 & echo $!; wait`,
		"only the child does": `sh -c 'trap "" TERM; echo $$; exec sleep 60' & wait`,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		process, child := start(ctx, t, Spec{Command: script(text), Grace: 20 * time.Millisecond})
		cancel()
		if _, err := process.Wait(); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		if err := syscall.Kill(process.Pid(), 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("%s: the leader was not reaped", name)
		}
		await(t, "the child's end", func() bool { return !alive(child) })
	}
}

func TestStopAsksFirst(t *testing.T) {
	process, _ := start(t.Context(), t, Spec{Command: script(`trap 'exit 7' TERM; echo $$; while :; do :; done`), Grace: time.Minute})
	must(t, syscall.Kill(process.Pid(), syscall.SIGSTOP))
	process.Stop()
	<-process.Done()
	if result, err := process.Wait(); result.Code != 7 || !errors.Is(err, ErrStopped) {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestADaemonKeepsItsLifeAndItsPipes(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(dir+"/go", 0o600))
	for _, outlast := range []bool{false, true} {
		got := run(t, Spec{Dir: dir, Command: script("rm -f survived; (" + survivor + ") & echo started"), Outlast: outlast})
		if got.Stdout != "started\n" {
			t.Errorf("got %+v", got)
		}
		expectSurvivor(t, dir)
	}
}

// killParent has another process run the commands in turn, in dir, and kills it once the last has printed its pid.
// It gives the pid that each printed.
func killParent(t *testing.T, specs ...Spec) (dir string, pids []int) {
	t.Helper()
	if dir := os.Getenv("BE_THE_PARENT"); dir != "" {
		for _, spec := range specs {
			spec.Dir = dir
			// The pid is passed on only once Start has returned.
			process, pid := start(t.Context(), t, spec)
			fmt.Println(pid)
			<-process.Done()
		}
		t.Fatal("the last command has ended")
	}
	dir = t.TempDir()
	must(t, syscall.Mkfifo(dir+"/go", 0o600))
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "BE_THE_PARENT="+dir)
	output, err := parent.StdoutPipe()
	must(t, errors.Join(err, parent.Start()))
	lines := bufio.NewReader(output)
	for range specs {
		pids = append(pids, readPid(t, lines))
	}
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	return dir, pids
}

// expectSurvivor lets a command go on that waits at the FIFO, and sees it finish.
func expectSurvivor(t *testing.T, dir string) {
	t.Helper()
	gate, err := os.OpenFile(dir+"/go", os.O_RDWR, 0)
	must(t, err)
	defer gate.Close()
	_, err = gate.WriteString("\n")
	must(t, err)
	await(t, "the survivor's work", func() bool {
		_, err := os.Stat(filepath.Join(dir, "survived"))
		return err == nil
	})
}

const survivor = `read x <go; head -c 1000000 /dev/zero && touch survived`

func TestOnlyARunningCommandsGroupDiesWithItsKilledParent(t *testing.T) {
	dir, pids := killParent(t,
		Spec{Command: script("(" + survivor + ") & echo $!")},
		Spec{Command: script("trap '' TERM HUP IO; sleep 60 & echo $!; wait")})
	await(t, "the end of the command's child", func() bool { return !alive(pids[1]) })
	expectSurvivor(t, dir)
}

func TestACommandMayOutlastItsKilledParent(t *testing.T) {
	dir, _ := killParent(t, Spec{Command: script("echo $$; " + survivor), Outlast: true})
	expectSurvivor(t, dir)
}

func TestNoDescriptorLeaks(t *testing.T) {
	count := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(entries)
	}
	before := count()
	for range 20 {
		run(t, Spec{Command: argv("cat"), Stdin: strings.NewReader("x")})
		run(t, Spec{Command: argv("true"), Outlast: true})
		_, _ = Run(t.Context(), Spec{Command: argv("/"), Stdin: strings.NewReader("x")})
	}
	await(t, "the descriptors to close", func() bool { return count() <= before })
}

func TestQuoteSurvivesTheShell(t *testing.T) {
	for _, word := range []string{"", "plain", "a b", "it's", `"$(x)"`, "`x`", "a\nb", "*", "~", "#", `\`, "a=b", "if", "\xff"} {
		if got := run(t, Spec{Command: script("printf '[%s]' " + Quote(word))}); got.Stdout != "["+word+"]" {
			t.Errorf("%q came back as %q", word, got.Stdout)
		}
	}
}
