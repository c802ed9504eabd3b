package integration

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
	"tend/integration/internal/workload"
)

// contender is one way to do the work in a single pass.
type contender struct {
	name string
	// most is the largest count that it is given, and samples how often.
	most, samples int
	// prepare writes what it needs into a home of its own.
	prepare func(home node, files workload.Files) (pass func(*rig.Samples))
}

func tendWith(name string, program func(workload.Files) string) contender {
	return contender{name, benchFiles, passSamples, func(home node, files workload.Files) func(*rig.Samples) {
		home.write("main.tend", program(files))
		return func(s *rig.Samples) { home.timePass(s, home.command("apply", "main.tend")) }
	}}
}

// installedPeers finds CFEngine, Puppet and Ansible on PATH, and mgmt at $MGMT.
func installedPeers() (peers []contender) {
	add := func(name, program string, most, samples int, arguments func(home node, files workload.Files, path string) []string) {
		path, err := exec.LookPath(program)
		if err != nil {
			return
		}
		peers = append(peers, contender{name, most, samples, func(home node, files workload.Files) func(*rig.Samples) {
			args := arguments(home, files, path)
			return func(s *rig.Samples) { home.timePass(s, isolated(home, path, args)) }
		}})
	}
	add("cfengine", "cf-agent", benchFiles, 3, func(home node, files workload.Files, path string) []string {
		home.write("work.cf", files.CFEngine())
		home.check(os.Mkdir(home.path("bin"), 0o755))
		home.check(os.Symlink(filepath.Join(filepath.Dir(path), "cf-promises"), home.path("bin/cf-promises")))
		return []string{"-K", "-f", home.path("work.cf")}
	})
	add("puppet", "puppet", benchFiles, 1, func(home node, files workload.Files, _ string) []string {
		home.write("work.pp", files.Puppet())
		args := []string{"apply", "--no-report", "--log_level=warning", "work.pp"}
		for _, folder := range []string{"confdir", "vardir", "codedir", "logdir", "rundir", "ssldir", "publicdir"} {
			args = append(args, "--"+folder, home.path(folder))
		}
		return args
	})
	add("ansible", "ansible-playbook", workload.PerFolder, 1, func(home node, files workload.Files, _ string) []string {
		home.write("work.yml", files.Ansible())
		return []string{"-i", "localhost,", "-c", "local", "-e", "ansible_python_interpreter=/usr/bin/python3", "work.yml"}
	})
	if path, err := exec.LookPath(os.Getenv("MGMT")); err == nil {
		peers = append(peers, mgmtAt(path))
	}
	return peers
}

// mgmtAt times mgmt until its last activity. Told to exit once converged, it may do so before it has loaded its program.
func mgmtAt(path string) contender {
	const quiet, loaded, converged = time.Second, "main: graph: Vertices", "converger: converged for 1 seconds"
	return contender{"mgmt", benchFiles, 1, func(home node, files workload.Files) func(*rig.Samples) {
		for name, text := range files.Mgmt() {
			home.write("work/"+name, text)
		}
		return func(s *rig.Samples) {
			// It reaches its own etcd over loopback.
			command := isolated(home, "/bin/sh", []string{"-c", `ip link set lo up && exec "$@" 2>&1`, "sh", path,
				"run", "--tmp-prefix", "--no-pgp", "--no-raise-limits", "--no-autoedges", "--no-autogroup", "--converger-timeout=1", "lang", home.path("work") + "/"})
			output, err := command.StdoutPipe()
			home.check(err)
			began := time.Now()
			home.check(command.Start())
			defer func() {
				_ = command.Process.Kill() // It may have failed.
				_ = command.Wait()
			}()
			lines := bufio.NewScanner(output)
			for _, awaited := range []string{loaded, converged} {
				for last := ""; !strings.Contains(last, awaited); last = lines.Text() {
					if !lines.Scan() {
						home.Fatalf("mgmt has ended with: %s", last)
					}
				}
			}
			*s = append(*s, time.Since(began)-quiet)
		}
	}}
}

// isolated gives a peer no network, since fact gatherers probe metadata addresses, and keeps its files in its home.
func isolated(home node, path string, args []string) *exec.Cmd {
	command := exec.Command(path, args...)
	command.Dir = home.folder
	command.Env = []string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C.UTF-8", "HOME=" + home.folder, "TMPDIR=" + home.folder,
		"CFENGINE_TEST_OVERRIDE_WORKDIR=" + home.folder, "ANSIBLE_REMOTE_TMP=" + home.path("remote"),
	}
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		command.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		command.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
		command.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		command.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return command
}
