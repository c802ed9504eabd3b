package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"tend/integration/internal/workload"
)

// contender is one way to do the work in a single pass.
type contender struct {
	name string
	// most is the largest count that it is given, and samples how often.
	most, samples int
	// prepare writes what it needs into a home of its own.
	prepare func(home node, files workload.Files) (pass func() *exec.Cmd)
}

func tendWith(name string, program func(workload.Files) string) contender {
	return contender{name, benchFiles, passSamples, func(home node, files workload.Files) func() *exec.Cmd {
		home.write("main.tend", program(files))
		return func() *exec.Cmd { return home.command("apply", "main.tend") }
	}}
}

// installedPeers finds CFEngine, Puppet and Ansible on PATH, and mgmt at $MGMT.
func installedPeers() (peers []contender) {
	add := func(name, program string, most, samples int, arguments func(home node, files workload.Files, path string) []string) {
		path, err := exec.LookPath(program)
		if err != nil {
			return
		}
		peers = append(peers, contender{name, most, samples, func(home node, files workload.Files) func() *exec.Cmd {
			args := arguments(home, files, path)
			return func() *exec.Cmd { return isolated(home, path, args) }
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
	add("mgmt", os.Getenv("MGMT"), benchFiles, 1, func(home node, files workload.Files, _ string) []string {
		home.write("work.mcl", files.Mgmt())
		return []string{"run", "--tmp-prefix", "--no-pgp", "--no-raise-limits", "--no-network", "--converger-timeout=0", "--converged-exit", "lang", "work.mcl"}
	})
	return peers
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
		command.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		command.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return command
}
