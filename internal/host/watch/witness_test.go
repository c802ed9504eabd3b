package watch

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tend/internal/testkit/testns"
	"tend/resource"
)

// scene is a witnessed file, d/f. The test's own process stands for tend.
type scene struct {
	*rig
	file  *Subscription
	wakes atomic.Int64
}

func newScene(t *testing.T) *scene {
	s := &scene{rig: newRig(t)}
	s.sh("chmod 777 . ..; mkdir -m 777 d; echo right > d/f; chmod 666 d/f")
	path := s.path("d/f")
	s.file = s.Witness([]resource.Watch{{Path: path}}, []string{path}, func() { s.wakes.Add(1) })
	return s
}

func kernelScene(t *testing.T) *scene {
	s := newScene(t)
	if len(s.trie.marks.folders) == 0 {
		t.Skip("needs root, and fanotify on the temporary folder")
	}
	return s
}

// stay runs a script as a user, in a shell that lives on, and gives its pid.
func (s *scene) stay(uid uint32, script string) int {
	shell := exec.Command("sh", "-ec", script+"; echo; read -r _")
	shell.Dir, shell.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	input, err := shell.StdinPipe()
	must(s, err)
	output, err := shell.StdoutPipe()
	must(s, err)
	must(s, shell.Start())
	s.Cleanup(func() {
		input.Close()
		_ = shell.Wait()
	})
	_, err = bufio.NewReader(output).ReadString('\n')
	must(s, err)
	return shell.Process.Pid
}

// run gives the pid of a command that has ended.
func (s *scene) run(words ...string) int {
	command := exec.Command(words[0], words[1:]...)
	command.Dir = s.dir
	must(s, command.Run())
	return command.Process.Pid
}

func (s *scene) repair() {
	must(s, os.WriteFile(s.path("d/.new"), []byte("right"), 0o666))
	must(s, os.Rename(s.path("d/.new"), s.path("d/f")))
}

// look gives a moment by which all so far has been heard.
func (s *scene) look() time.Time {
	s.await("the end of the events", s.lookout.Load().catchUp)
	return time.Now()
}

func (s *scene) expect(writers []Process, pids ...int) {
	s.Helper()
	var got []int
	for _, p := range writers {
		got = append(got, p.PID)
	}
	if fmt.Sprint(got) != fmt.Sprint(pids) {
		s.Fatalf("the writers are %+v, not %v", writers, pids)
	}
}

func (s *scene) afterRepair() *Testimony {
	began := s.look()
	s.repair()
	return s.file.Testify(began, true)
}

func TestAWriterIsNamedWithItsUser(t *testing.T) {
	s := kernelScene(t)
	pid := s.stay(65534, "echo wrong > d/f")
	writers := s.afterRepair().Writers(true, false)
	s.expect(writers, pid)
	if p := writers[0]; p.Command != "sh" || p.UID == nil || *p.UID != 65534 || !strings.HasSuffix(p.Executable, "sh") {
		t.Errorf("%+v", p)
	}
}

func TestEveryWayOfChangingAFileIsSeen(t *testing.T) {
	s := kernelScene(t)
	for _, command := range []string{"sed -i s/r/w/ d/f", "rm d/f", "mv d/f gone", "mv gone d/f", "truncate -s 0 d/f", "ln -sf x d/f"} {
		pid := s.run(strings.Fields(command)...)
		s.expect(s.afterRepair().Writers(true, false), pid)
	}
	pid := s.run("chmod", "600", "d/f")
	testimony := s.afterRepair()
	s.expect(testimony.Writers(false, true), pid)
	s.expect(testimony.Writers(true, false))

	s.sh("mv d old; mkdir d")
	s.drain()
	pid = s.run("touch", "d/f")
	s.expect(s.afterRepair().Writers(true, false), pid)
}

func TestNobodyIsBlamedForAnothersWrite(t *testing.T) {
	s := kernelScene(t)
	// A write that left the file right, then a neighbour, tend itself, and a write that the kernel does not report here.
	s.run("sed", "-i", "s/x/y/", "d/f")
	s.file.Acquit(s.look())
	s.sh("echo x > d/neighbour")
	s.repair()
	s.sh("ln d/f link; echo wrong > link")
	s.expect(s.afterRepair().Writers(true, false))

	// One that comes after the repair is left for the next.
	first := s.stay(0, "echo one > d/f")
	began := s.look()
	s.repair()
	second := s.stay(0, "echo two > d/f")
	s.expect(s.file.Testify(began, true).Writers(true, false), first)
	s.expect(s.afterRepair().Writers(true, false), second)

	// It is so even if the drift before it had no witness.
	began = s.look()
	s.repair()
	s.stay(0, "echo three > d/f")
	s.expect(s.file.Testify(began, true).Writers(true, false))
}

func TestSeveralWritersAreAllTold(t *testing.T) {
	s := kernelScene(t)
	one, two := s.stay(0, "echo one >> d/f"), s.stay(0, "echo two >> d/f")
	s.expect(s.afterRepair().Writers(true, false), one, two)
	s.sh(fmt.Sprintf("for i in $(seq %d); do truncate -s $i d/f; done", 2*mostSightings))
	s.expect(s.afterRepair().Writers(true, false))
}

func TestOnlyTheFoldersOfWitnessedFilesAreMarked(t *testing.T) {
	s := kernelScene(t)
	s.sh("mkdir -p other d/deeper")
	defer s.count(resource.Watch{Path: "other/f"}).Close()
	defer s.count(resource.Watch{Path: "d/deeper/f"}).Close()
	marked := func() int {
		info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", s.trie.marks.fd))
		must(t, err)
		return strings.Count(string(info), "fanotify ino:")
	}
	if marked() != 1 {
		t.Errorf("%d folders are marked", marked())
	}
	if s.file.Close(); marked() != 0 {
		t.Error("the mark outlasts its file's subscription")
	}
}

func TestWithoutRootTheWriterIsUnknown(t *testing.T) {
	if !testns.Unprivileged(t) {
		return
	}
	s := newScene(t)
	s.sh("echo wrong > d/f")
	s.await("a wake", func() bool { return s.wakes.Load() > 0 })
	s.expect(s.file.Testify(time.Now(), false).Writers(true, true))
}
