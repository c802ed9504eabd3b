package crash

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"tend/integration/internal/rig"
)

// These are a site's folders. The tripwire watches the first, which holds the next two.
const (
	watchedFolder = "w"
	hostFolder    = "w/host"
	stateFolder   = "w/state"
	seenFolder    = "seen"
	programFolder = "program"
	logName       = "log"
)

// site is a host, with a state folder and a program.
type site struct {
	*campaign
	root string
	// undoes gives its resources on_remove = "undo".
	undoes bool
	// last is the host as it was last seen, and want what the program makes of it.
	last, want picture
	// forgotten is set while the program names nothing on the host.
	forgotten bool
	password  string
	process   *process
	// disk has the watched folder, if kills cut the power.
	disk *disk
}

func (c *campaign) newSite() *site {
	// A test's own folder may be too long for a socket.
	root, err := os.MkdirTemp("", "tend-crash-")
	c.must(err)
	s := &site{campaign: c, root: root, last: hostAt(original), want: hostAt(original)}
	c.Cleanup(s.discard)
	if *power {
		s.disk, err = newDisk(s.path("image"), s.path(watchedFolder))
		s.must(err)
	}
	files, err := sources()
	s.must(err)
	s.draw(programFolder, files)
	s.draw(hostFolder, s.last)
	for _, way := range ways() {
		s.draw(seenFolder, picture{way: s.last.readBy(way)})
	}
	if s.disk != nil {
		s.must(s.disk.flush())
	}
	return s
}

func (s *site) discard() {
	if s.process != nil {
		s.kill()
	}
	if log, err := os.ReadFile(s.path(logName)); err == nil && s.Failed() {
		s.Logf("the log ends:\n%s", log[max(0, len(log)-12_000):])
	}
	if disk := s.disk; disk != nil {
		s.disk = nil
		s.must(disk.unmount())
	}
	s.must(os.RemoveAll(s.root))
}

func (s *site) path(names ...string) string { return filepath.Join(s.root, filepath.Join(names...)) }

func (s *site) isOnHost(path string) bool { return strings.HasPrefix(path, s.path(hostFolder)) }

func (s *site) draw(under string, p picture) {
	for name, entry := range p {
		path := s.path(under, name)
		s.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(entry, linkTo); isLink {
			s.must(os.Symlink(target, path))
		} else if entry != folder {
			s.must(os.WriteFile(path, []byte(entry), 0o644))
		}
	}
}

// edit saves the program of a version.
func (s *site) edit(version int) {
	s.want, s.forgotten = hostAt(version), version == original
	s.must(os.WriteFile(s.path("draft"), []byte(s.program(version)), 0o644))
	s.must(os.Rename(s.path("draft"), s.path(programFolder, "main.tend")))
}

func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, tend, args...)
	command.Dir, command.Env = s.root, rig.Environment(tend, s.path(watchedFolder))
	return command
}

// ask runs a command that is not the one under attack, and gives its standard output.
func (s *site) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*rig.Patience)
	defer cancel()
	var diagnostics strings.Builder
	command := s.command(ctx, args...)
	command.Stderr = &diagnostics
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("tend %q: %w\n%s%.3000s", args, err, &diagnostics, output)
	}
	return output, err
}

func (s *site) awaitConverged(ctx context.Context) error {
	_, err := s.ask(ctx, "status", "--wait", rig.Patience.String())
	return err
}

// process is the tend under attack.
type process struct {
	*exec.Cmd
	// family is a pipe that its commands inherit, so it ends when the last of them has.
	family *os.File
}

func (s *site) start(args ...string) {
	log, err := os.OpenFile(s.path(logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	s.must(err)
	defer log.Close()
	fmt.Fprintln(log, "--- tend", args)
	family, member, err := os.Pipe()
	s.must(err)
	defer member.Close()
	p := &process{s.command(context.Background(), args...), family}
	p.Stdout, p.Stderr, p.ExtraFiles = log, log, []*os.File{member}
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.must(p.Start())
	s.process = p
}

// wait gives how the process ended, once the commands that it ran have ended too.
func (s *site) wait() error {
	p := s.process
	s.process = nil
	defer p.family.Close()
	ending := p.Wait()
	_, err := io.Copy(io.Discard, p.family)
	s.must(err)
	return ending
}

func (s *site) kill() {
	_ = s.process.Process.Kill() // It may have ended.
	_ = s.wait()
}
