package facts

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/model/types"
	"tend/internal/model/value"
)

const (
	hostnamePoll = 5 * time.Second
	hardwarePoll = time.Minute
)

// Host lists the facts that programs read as properties of `host`.
func Host() []Fact {
	osRelease := []string{"/etc/os-release", "/usr/lib/os-release"}
	machineID := []string{"/etc/machine-id", "/var/lib/dbus/machine-id"}
	return append([]Fact{
		nameFact("hostname", "The kernel's hostname, up to its first dot.", func(short, _ string) string { return short }),
		nameFact("fqdn", "The full name: the hostname if it has a dot, or else its long form in `/etc/hosts`, or else the hostname. DNS is never asked.",
			func(_, fqdn string) string { return fqdn }),
		nameFact("domain", "What follows the first dot of `host.fqdn`; it may be empty.", func(_, fqdn string) string {
			_, domain, _ := strings.Cut(fqdn, ".")
			return domain
		}),
		{
			Name: "os", Doc: "The distribution, from `os-release`. `id` is like \"ubuntu\", `version` like \"24.04\" and `major` like 24 (0 if there is none). `family` is \"debian\", \"redhat\", \"suse\", \"arch\", \"alpine\" or \"gentoo\", or else the `id`.",
			Type:    types.Record(append(fields(types.Str, "id", "family", "name", "version", "codename"), fields(types.Int, "major")...)...),
			Watches: watchFiles(osRelease...),
			Read: func() (value.Value, error) {
				text, err := readFirst(osRelease...)
				return parseOSRelease(text), err
			},
		},
		{
			Name: "kernel", Doc: "The running kernel: `name` is \"Linux\", `release` is like \"6.12.9-1-amd64\", and `version` like \"6.12.9\".",
			Type: types.Record(fields(types.Str, "name", "release", "version")...), Read: fromUname(kernel),
		},
		{
			Name: "arch", Doc: "The processor's architecture as `uname -m` gives it, such as \"x86_64\" or \"aarch64\".", Type: types.Str,
			Read: fromUname(func(u *unix.Utsname) value.Value { return value.Str(unix.ByteSliceToString(u.Machine[:])) }),
		},
		{
			Name: "go_arch", Doc: "The architecture as Go and most downloads spell it, such as \"amd64\" or \"arm64\".", Type: types.Str,
			Read: func() (value.Value, error) { return value.Str(runtime.GOARCH), nil },
		},
		{Name: "cpus", Doc: "How many logical processors are online.", Type: types.Int, Read: cpus, Poll: hardwarePoll},
		{
			Name: "memory", Doc: "The total memory, in bytes. For what is in use, see `sys.memory`.", Type: types.Int, Poll: hardwarePoll,
			Read: func() (value.Value, error) {
				sizes, err := memoryInfo()
				return value.Int(sizes["MemTotal"]), err
			},
		},
		{
			Name: "machine_id", Doc: "The id in `/etc/machine-id`. It is absent if the host has none.", Type: types.Str,
			Watches: watchFiles(machineID...),
			Read: func() (value.Value, error) {
				id, err := readFirst(machineID...)
				if id = strings.TrimSpace(id); err == nil && (id == "" || id == "uninitialized") {
					err = fmt.Errorf("%w machine id", ErrNone)
				}
				return value.Str(id), err
			},
		},
		{
			Name: "boot_id", Doc: "An id that changes with every boot.", Type: types.Str,
			Read: func() (value.Value, error) {
				id, err := readKernel("/proc/sys/kernel/random/boot_id")
				return value.Str(id), err
			},
		},
		{
			Name: "uid", Doc: "The id of the user that tend runs as; 0 for root.", Type: types.Int,
			Read: func() (value.Value, error) { return value.Int(int64(os.Geteuid())), nil },
		},
	}, addressFacts()...)
}

func nameFact(name, doc string, pick func(short, fqdn string) string) Fact {
	return Fact{
		Name: name, Doc: doc, Type: types.Str, Watches: watchFiles("/etc/hostname", "/etc/hosts"), Poll: hostnamePoll,
		Read: func() (value.Value, error) {
			hostname, err := os.Hostname()
			if err != nil {
				return value.Value{}, err
			}
			hosts, err := readFirst("/etc/hosts")
			short, _, _ := strings.Cut(hostname, ".")
			return value.Str(pick(short, qualify(hostname, hosts))), err
		},
	}
}

// qualify finds the long form of a hostname in the text of /etc/hosts.
func qualify(hostname, hosts string) string {
	if strings.Contains(hostname, ".") {
		return hostname
	}
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		for i, name := range strings.Fields(line) {
			if short, domain, _ := strings.Cut(name, "."); i > 0 && domain != "" && strings.EqualFold(short, hostname) {
				return strings.TrimSuffix(name, ".")
			}
		}
	}
	return hostname
}

func parseOSRelease(text string) value.Value {
	settings := map[string]string{}
	for line := range strings.Lines(text) {
		key, setting, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[key] = unquoted(setting)
	}
	id := cmp.Or(settings["ID"], "linux")
	majorText, _, _ := strings.Cut(settings["VERSION_ID"], ".")
	major, err := strconv.Atoi(majorText)
	if err != nil {
		major = 0
	}
	return value.Record(
		strField("id", id), strField("family", family(id, settings["ID_LIKE"])),
		strField("name", cmp.Or(settings["PRETTY_NAME"], settings["NAME"], "Linux")),
		strField("version", settings["VERSION_ID"]), intField("major", major),
		strField("codename", settings["VERSION_CODENAME"]))
}

// unquoted reads a value as the shell does, whose escapes are not Go's.
func unquoted(setting string) string {
	if last := len(setting) - 1; last > 0 && setting[0] == '"' && setting[last] == '"' && strings.Contains(setting, `\`) {
		return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, "$", "\\`", "`").Replace(setting[1:last])
	} else if last > 0 && setting[0] == setting[last] && strings.ContainsAny(setting[:1], `"'`) {
		return setting[1:last]
	}
	return setting
}

func family(id, like string) string {
	for _, relative := range slices.Insert(strings.Fields(like), 0, id) {
		switch relative {
		case "debian", "ubuntu":
			return "debian"
		case "rhel", "fedora", "centos":
			return "redhat"
		case "suse", "opensuse", "sles":
			return "suse"
		case "arch", "alpine", "gentoo":
			return relative
		}
	}
	return id
}

func fromUname(pick func(*unix.Utsname) value.Value) func() (value.Value, error) {
	return func() (value.Value, error) {
		var u unix.Utsname
		err := unix.Uname(&u)
		return pick(&u), err
	}
}

func kernel(u *unix.Utsname) value.Value {
	release := unix.ByteSliceToString(u.Release[:])
	version := strings.TrimSuffix(release, strings.TrimLeft(release, "0123456789."))
	return value.Record(strField("name", unix.ByteSliceToString(u.Sysname[:])),
		strField("release", release), strField("version", strings.TrimSuffix(version, ".")))
}

// cpus asks /proc/stat, since runtime.NumCPU is fixed at start and counts only those that tend may use.
func cpus() (value.Value, error) {
	stat, err := readKernel("/proc/stat")
	return value.Int(int64(strings.Count(stat, "\ncpu"))), err
}
